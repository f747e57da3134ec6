package slurm

import (
	"errors"
	"fmt"
	"testing"

	"xbatch/internal/job"
)

// printed is a task of array 7 as scontrol prints it, with text wherever a user can put some.
func printed(id, task int, text string) string {
	return fmt.Sprintf("JobId=%[1]d ArrayJobId=7 ArrayTaskId=%[2]d JobName=%[3]s UserId=me(1) Account=%[3]s "+
		"WCKey=%[3]s JobState=RUNNING BatchFlag=1 Prefer=%[3]s Contiguous=0 Network=%[3]s Command=/%[3]s "+
		"SubmitLine=sbatch -J %[3]s WorkDir=/%[3]s Comment=%[3]s StdOut=/%[3]s/%[3]s.%[2]d Power=\n", id, task, text)
}

func textsOf(text string) Fields {
	return Fields{
		"JobName": text, "Account": text, "WCKey": text, "Prefer": text, "Network": text,
		"WorkDir": "/" + text, "Comment": text, "StdOut": "%x.%a",
	}
}

func TestUsersTextStaysText(t *testing.T) {
	for _, text := range []string{
		"plain",
		"rerun of HetJobId=3 ArrayTaskId=9",
		"sweep 3\nlr=0.1 seed=3",
		"a UserId=x JobState=FAILED Contiguous=1 Command=b",
		"a\nJobId=7 JobName=b UserId=x JobState=FAILED",
		" two  spaces ",
	} {
		shown := "Welcome\n" + printed(8, 1, text) + printed(7, 2, text)
		jobs, err := parseJobs(shown, map[string]Fields{"8": textsOf(text), "7": textsOf(text)})
		if err != nil || len(jobs) != 2 {
			t.Errorf("%q: got %q, %v", text, jobs, err)
			continue
		}
		for i, f := range jobs {
			got := [...]string{f.Address(), f["JobName"], f.user(), f["JobState"], f["Contiguous"], f["HetJobId"]}
			want := [...]string{fmt.Sprint("7_", i+1), text, "me", "RUNNING", "0", ""}
			if got != want || f["StdOut"] != fmt.Sprintf("/%s/%s.%d", text, text, i+1) {
				t.Errorf("%q: got %q", text, f)
			}
		}
	}
}

func TestACommentMayHoldAnotherJob(t *testing.T) {
	first, second := textsOf("a"), textsOf("a")
	first["Comment"] = "see\nJobId=7 JobName=a JobState=FAILED Command=b"
	shown := "JobId=8 JobName=a JobState=RUNNING Command=b Comment=" + first["Comment"] + " Power=\n"
	shown += printed(7, 2, "a")
	jobs, err := parseJobs(shown, map[string]Fields{"8": first, "7": second})
	if err != nil || len(jobs) != 2 || jobs[1]["JobState"] != "RUNNING" {
		t.Errorf("got %q, %v", jobs, err)
	}
}

func TestAJobThatIsRenamedMeanwhileIsQueriedAgain(t *testing.T) {
	_, err := parseJobs(printed(7, 1, "old"), map[string]Fields{"7": textsOf("new")})
	if !errors.Is(err, job.ErrAway) {
		t.Errorf("got %v", err)
	}
}

func TestLogPath(t *testing.T) {
	for pattern, want := range map[string]string{
		"/home/slurm-8.out": "/home/slurm-7_1.out",
		"slurm-%A_%a.out":   "/home/slurm-7_1.out",
		"/logs/%u-%x-%3j":   "/logs/me-name-008",
		"/logs/%N":          "/logs/%N",
		"(null)":            "",
	} {
		f := Fields{
			"JobId": "8", "ArrayJobId": "7", "ArrayTaskId": "1", "JobName": "name", "UserId": "me(1)",
			"WorkDir": "/home", "StdOut": pattern,
		}
		if logPath(f, "StdOut") != want {
			t.Errorf("%s: got %s", pattern, logPath(f, "StdOut"))
		}
	}
}

func TestTasksThatWaitHaveNoOneLog(t *testing.T) {
	got := logPath(Fields{"ArrayJobId": "7", "ArrayTaskId": "1-4", "StdOut": "/%A_%a"}, "StdOut")
	if got != "/7_%a" {
		t.Errorf("got %s", got)
	}
}

func TestANodesReasonMayHaveTwoLines(t *testing.T) {
	got := parseRecords("NodeName=a RealMemory=9 Reason=RealMemory=1 RealMemory=2\nfan=1 disk=2\n", "NodeName")
	if len(got) != 1 || got[0].Int("RealMemory") != 9 {
		t.Errorf("got %q", got)
	}
}
