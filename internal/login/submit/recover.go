package submit

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/slurm"
)

const (
	// searchTime ends before Slurm, by default, forgets a job that has finished.
	searchTime = 4 * time.Minute
	// settleTime is how long a controller must answer promptly, and not list the job, before we
	// believe that it has no request of ours left to handle.
	settleTime = 15 * time.Second
)

var errAbsent = errors.New("the job was not submitted: the controller answers, and does not have it")

// recoverJob finds out what became of a submission that timed out. Slurm has usually accepted it.
func (s Submission) recoverJob(st *stage) (job.Status, error) {
	failed := job.Status{Code: 1}
	unknown := fmt.Errorf("it is unknown whether the job was submitted: "+
		"before you submit it again, look for %s in `squeue --me -t all -o '%%i %%o'`", st.shown(st.dir))
	if s.Given.Has("clusters", "cluster", "uid") { // it would be in a queue that we do not see
		return failed, unknown
	}
	client := slurm.NewClient(s.Env, filepath.Dir(s.Sbatch.Path)).Within(30 * time.Second)
	began := time.Now()
	for settling := began; time.Since(began) < searchTime; {
		queried := time.Now()
		rows, err := client.Run("squeue", "--noheader", "--all", "--states=all", "--me", "--format=%F %o")
		id := findJob(rows, st.shown(st.dir))
		if id != "" {
			return s.report(client, id), nil
		}
		if err != nil || time.Since(queried) > time.Second {
			settling = time.Now()
		}
		if time.Since(settling) >= settleTime {
			config, err := client.Config()
			age, _ := strconv.Atoi(strings.TrimSuffix(config["MinJobAge"], " sec")) // 0 is for ever
			if err != nil || age > 0 && time.Since(began)+time.Minute > time.Duration(age)*time.Second {
				break // it may have run and been forgotten
			}
			if s.Sbatch.IsScript() { // it may have sent a copy, or sent it to another cluster
				break
			}
			return failed, errAbsent
		}
		sig := s.pause(2 * time.Second)
		if sig != 0 {
			return job.Status{Signal: sig}, unknown
		}
	}
	return failed, unknown
}

// findJob returns the id of the job that was submitted from dir. An array's tasks share theirs,
// and a heterogeneous job goes by its lowest.
func findJob(rows, dir string) string {
	var ids []int
	for row := range strings.Lines(rows) {
		field, path, _ := strings.Cut(row, " ")
		id, err := strconv.Atoi(field)
		if err == nil && strings.HasPrefix(path, dir+"/") {
			ids = append(ids, id)
		}
	}
	if len(ids) == 0 {
		return ""
	}
	return strconv.Itoa(slices.Min(ids))
}

// report does what sbatch would have done with the answer that it missed.
func (s Submission) report(client slurm.Client, id string) job.Status {
	switch {
	case s.Line.Flags().Has("quiet"):
	case s.Given.Has("parsable"):
		fmt.Fprintln(os.Stdout, id)
	default:
		fmt.Fprintln(os.Stdout, "Submitted batch job", id)
	}
	if !s.Given.Has("wait") {
		return job.Status{}
	}
	for pause := time.Second; ; pause = min(2*pause, 30*time.Second) {
		sig := s.pause(pause)
		if sig != 0 {
			return job.Status{Signal: sig}
		}
		jobs, err := client.Show("job", id)
		if errors.Is(err, job.ErrAway) {
			continue
		}
		if err != nil {
			return job.Status{Code: 1}
		}
		if code, ended := waitStatus(jobs); ended {
			return job.Status{Code: code}
		}
	}
}

// waitStatus is that of sbatch --wait: the highest exit code, with 1 for a signal.
func waitStatus(jobs []slurm.Fields) (highest int, ended bool) {
	for _, fields := range jobs {
		if !job.Ended(fields["JobState"]) {
			return 0, false
		}
		var code, sig int
		if _, err := fmt.Sscanf(fields["ExitCode"], "%d:%d", &code, &sig); err != nil || sig != 0 {
			code = 1
		}
		highest = max(highest, code)
	}
	return highest, true
}

// pause returns early with the signal that interrupts it.
func (s Submission) pause(length time.Duration) syscall.Signal {
	select {
	case sig := <-s.signals:
		return sig.(syscall.Signal)
	case <-time.After(length):
		return 0
	}
}
