package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"xbatch/internal/job"
	"xbatch/internal/slurm"
	"xbatch/tests/strict"
)

func play(t *testing.T, file string) {
	top := filepath.Dir(filepath.Dir(file))
	// The deadline must come before the 600 s that scenarios take for never.
	testscript.Run(t, testscript.Params{
		Files: []string{file}, WorkdirRoot: os.Getenv("HOME"), Deadline: time.Now().Add(*patience * 3 / 2),
		Setup: func(env *testscript.Env) error {
			for _, name := range []string{"SLURM_CONF", "LAB", "USER"} {
				env.Setenv(name, os.Getenv(name))
			}
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("TOP", top)
			env.Setenv("CACHE", *cache)
			env.Setenv("TMPDIR", "/tmp")
			env.Setenv("PATH", fmt.Sprintf("%s/prefix/bin:%[1]s/programs:%[1]s/examples:%s", top, os.Getenv("PATH")))
			return makeScriptsExecutable(env.WorkDir)
		},
		Condition: condition,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"sh":        strict.Sh,
			"submit":    positive(submit),
			"ends":      positive(ends),
			"await":     positive(await),
			"until":     positive(until),
			"gone":      positive(gone),
			"note-time": positive(noteTime),
			"lasted":    positive(lasted),
			"open-mpi":  positive(openMPI),
			"twins":     positive(twins),
		},
	})
}

func makeScriptsExecutable(dir string) error {
	return filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		if strings.HasPrefix(string(text), "#!") {
			return os.Chmod(path, 0o755)
		}
		return err
	})
}

// condition knows [22.05], [pmix], [root], [v2] and [linuxproc].
func condition(name string) (bool, error) {
	switch name {
	case "22.05":
		out, err := exec.Command("sbatch", "--version").Output()
		return strings.Contains(string(out), name), err
	case "pmix":
		out, err := exec.Command("srun", "--mpi=list").CombinedOutput()
		return strings.Contains(string(out), name), err
	case "root":
		_, err := os.Stat(os.Getenv("LAB") + "/bin/as-other")
		return err == nil, nil
	case "v2":
		_, err := os.Stat("/sys/fs/cgroup/cgroup.controllers")
		return err == nil, nil
	case "linuxproc":
		text, err := os.ReadFile(os.Getenv("SLURM_CONF"))
		return strings.Contains(string(text), name), err
	}
	return false, fmt.Errorf("unknown condition %q", name)
}

// positive refuses a ! before a command that has no opposite.
func positive(cmd func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, neg bool, args []string) {
		if neg {
			ts.Fatalf("this command cannot be negated")
		}
		cmd(ts, args)
	}
}

// submit COMMAND... runs sbatch or xbatch, and sets $JOB and $LOG. With -as=NAME it also sets $NAME.
func submit(ts *testscript.TestScript, args []string) {
	name, named := strings.CutPrefix(args[0], "-as=")
	if named {
		args = args[1:]
	}
	ts.Check(ts.Exec(args[0], args[1:]...))
	id := regexp.MustCompile(`(?m)^(?:Submitted batch job )?(\d+)$`).FindStringSubmatch(ts.ReadFile("stdout"))
	if id == nil {
		ts.Fatalf("no job id was printed")
	}
	ts.Setenv("JOB", id[1])
	ts.Setenv("LOG", "slurm-"+id[1]+".out")
	if named {
		ts.Setenv(name, id[1])
	}
}

// ends [-job=ID] STATE [EXIT:SIGNAL] waits for the job's end, and puts its log in stdout. STATE is a
// regular expression, which every task of an array must match.
func ends(ts *testscript.TestScript, args []string) {
	id, other := strings.CutPrefix(args[0], "-job=")
	if other {
		args = args[1:]
	} else {
		id = ts.Getenv("JOB")
	}
	var rows []slurm.Fields
	poll(ts, "the end of job "+id, func() bool {
		client := slurm.NewClient(os.Environ(), "")
		waiting, _ := client.Run("squeue", "--noheader", "--jobs="+id, "--format=%i") // half the cost of Show
		if waiting != "" {
			return false
		}
		rows, _ = client.Show("job", id)
		going := slices.ContainsFunc(rows, func(row slurm.Fields) bool { return !job.Ended(row["JobState"]) })
		return len(rows) > 0 && !going
	})
	first := rows[0]
	log := readLog(ts, first)
	_, err := ts.Stdout().Write(log)
	ts.Check(err)
	ts.Setenv("RESTARTS", first["Restarts"])
	state := regexp.MustCompile("^(" + args[0] + ")$")
	for _, row := range rows {
		// A heterogeneous job has its script, and so its outcome, in its first part.
		if row.Int("HetJobOffset") > 0 {
			continue
		}
		if !state.MatchString(row["JobState"]) || len(args) > 1 && row["ExitCode"] != args[1] {
			ts.Fatalf("job %s ended %s %s\n%s", row["JobId"], row["JobState"], row["ExitCode"], log)
		}
	}
}

// readLog gives nothing for a job that never started, or whose log is a device.
func readLog(ts *testscript.TestScript, row slurm.Fields) []byte {
	if row.Text("NodeList") == "" || strings.HasPrefix(row["StdOut"], "/dev/") {
		return nil
	}
	log, err := os.ReadFile(row["StdOut"])
	ts.Check(err)
	return log
}

// await [-count=N] PATTERN FILE waits until the file matches, at least N times.
func await(ts *testscript.TestScript, args []string) {
	count := 1
	if text, ok := strings.CutPrefix(args[0], "-count="); ok {
		var err error
		count, err = strconv.Atoi(text)
		ts.Check(err)
		args = args[1:]
	}
	pattern := regexp.MustCompile("(?m)" + args[0])
	poll(ts, args[0], func() bool {
		text, _ := os.ReadFile(ts.MkAbs(args[1]))
		return len(pattern.FindAll(text, count)) == count
	})
}

// until LINE waits until a line of bash succeeds.
func until(ts *testscript.TestScript, args []string) {
	line := strings.Join(args, " ")
	poll(ts, line, func() bool { return strict.Run(ts, line) == nil })
}

// gone waits until no process of any job is left.
func gone(ts *testscript.TestScript, _ []string) {
	poll(ts, "the last process of the jobs to go", func() bool {
		files, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, file := range files {
			env, _ := os.ReadFile(file) // the process may have gone, or be another user's
			inJob := strings.Contains(string(env), "SLURM_JOB_ID=")
			if inJob && strings.Contains(string(env), os.Getenv("SLURM_CONF")) {
				return false
			}
		}
		return true
	})
}

// open-mpi lets Open MPI run on two nodes that share a host. The lab needs TmpFS=/tmp/%n for it.
func openMPI(ts *testscript.TestScript, _ []string) {
	ts.Check(ts.Exec("mkdir", "/tmp/n1", "/tmp/n2"))
	for name, value := range map[string]string{
		"OMPI_MCA_pml":                          "ob1",
		"OMPI_MCA_btl":                          "self,tcp",
		"OMPI_MCA_btl_tcp_if_include":           "192.0.2.0/24",
		"OMPI_MCA_oob_tcp_if_include":           "lo",
		"PMIX_MCA_gds":                          "hash",
		"OMPI_MCA_hwloc_base_binding_policy":    "none",
		"PRTE_MCA_hwloc_default_binding_policy": "none",
	} {
		ts.Setenv(name, value)
	}
	// From 6.0 its own TCP transport refuses a peer that has the same address, so it gets libfabric's.
	ts.Check(ts.Exec("ompi_info", "--version"))
	if !regexp.MustCompile(`v[45]\.`).MatchString(ts.ReadFile("stdout")) {
		ts.Setenv("OMPI_MCA_pml", "cm")
		ts.Setenv("OMPI_MCA_mtl_ofi_provider_include", "tcp")
		ts.Setenv("FI_PROVIDER", "tcp")
	}
}

// noteTime is the command note-time, from which lasted counts.
func noteTime(ts *testscript.TestScript, _ []string) {
	ts.Setenv("MARK", time.Now().Format(time.RFC3339Nano))
}

// lasted DURATION checks that a timeout has not struck early. A slow machine cannot make it fail.
func lasted(ts *testscript.TestScript, args []string) {
	since, err := time.Parse(time.RFC3339Nano, ts.Getenv("MARK"))
	ts.Check(err)
	bound, err := time.ParseDuration(args[0])
	ts.Check(err)
	took := time.Since(since)
	if took < bound {
		ts.Fatalf("only %s have passed", took)
	}
}

func poll(ts *testscript.TestScript, what string, done func() bool) {
	for began := time.Now(); !done(); {
		if time.Since(began) > *patience {
			const show = "squeue; ps -eHo pid,stat,args | cut -c-150; find . -name '*.out' | xargs tail -vn 30"
			_ = ts.Exec("bash", "-c", show) // only to help
			ts.Fatalf("gave up waiting for %s", what)
		}
		// A query costs more than all else that a waiting lab does, so a long wait makes few.
		time.Sleep(min(20*time.Millisecond+time.Since(began)/5, time.Second))
	}
}
