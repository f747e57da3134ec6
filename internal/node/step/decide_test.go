package step

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"xbatch/internal/job"
	"xbatch/internal/plan"
	"xbatch/internal/settings/xflag"
	"xbatch/internal/slurm/options"
	"xbatch/rewrite"
)

// stepOf decides for srun's arguments, in a job that has the built-in policy and then those lines of a plan.
func stepOf(t *testing.T, lines []string, env job.Env, args string) (*request, error) {
	t.Helper()
	p, err := plan.FromChanges(append(lines, "job.socket=guard"))
	if err != nil {
		t.Fatal(err)
	}
	line, err := xflag.Split(options.Offline(options.Srun), strings.Fields(args))
	if err != nil {
		t.Fatal(err)
	}
	r := &request{env: env, plan: p, line: line}
	return r, r.decide()
}

func TestAStepStartsFromItsJobsSettings(t *testing.T) {
	submitted := []string{"on-oom=abort", "job.options=--on-oom=warn"} // a flag overrode the variable
	for _, c := range []struct{ variable, flags, want string }{
		{"--on-oom=warn", "", "abort stop stop"},
		{"--on-oom=auto", "", "auto stop stop"},
		{"--on-oom=auto", "--x-on-oom=warn", "warn stop stop"},
		{"--on-timeout=requeue --on-preempt=checkpoint", "", "abort stop stop"},
		{"", "--x-on-preempt=continue", "abort stop continue"},
	} {
		r, err := stepOf(t, submitted, job.Env{"XBATCH_OPTIONS=" + c.variable}, c.flags+" true")
		got := fmt.Sprintf("%s %s %s", r.plan.OnOOM, r.plan.OnTimeout, r.plan.OnPreempt)
		if err != nil || got != c.want {
			t.Errorf("%+v: got %s, %v", c, got, err)
		}
	}
}

func TestWhatAStepCannotSet(t *testing.T) {
	for flag, want := range map[string]string{
		"--x-on-timeout=requeue":                         "whole job",
		"--x-on-preempt=checkpoint":                      "whole job",
		"--x-stall-timeout=1h":                           "whole job",
		"--x-ready-command=" + strings.Repeat("x", 90e3): "ready-command takes 90 kB",
	} {
		_, err := stepOf(t, nil, nil, flag+" true")
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v", flag, err)
		}
	}
}

func TestThePolicysFlagsComeBackAsTheyWere(t *testing.T) {
	r, err := stepOf(t, []string{"job.srun-flags=--label '--comment=a b=c' --export="}, nil, "true")
	want := []string{"--label", "--comment=a b=c", "--export="}
	if err != nil || !slices.Equal(r.defaults.Words(), want) {
		t.Errorf("got %q, %v", r.defaults.Words(), err)
	}
}

func TestWhichStepsAreDaemonSteps(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"spark/start-master.sh", "spark/spark-daemon.sh", "other/start-master.sh"} {
		path := filepath.Join(dir, name)
		_ = os.Mkdir(filepath.Dir(path), 0o700) // it may be there
		if err := os.WriteFile(path, nil, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for args, want := range map[string]bool{
		"solver":                        false,
		"--x-daemon solver":             true,
		"--x-ready-command=true solver": true,
		"--x-ready-command=true --x-daemon=false solver": false,
		"ray start --head":                                 true,
		"--x-daemon=false ray start --head":                false,
		"--exclusive ray start --head":                     false,
		"--exclusive --x-daemon-commands=...,ours ours":    true,
		dir + "/spark/start-master.sh":                     true,
		dir + "/other/start-master.sh":                     false,
		"solver : -n1 " + dir + "/spark/start-master.sh x": true,
	} {
		r, err := stepOf(t, nil, nil, args)
		if err != nil || rewrite.IsDaemon(r.line.Slurm, r.plan) != want {
			t.Errorf("%s: want %t, %v", args, want, err)
		}
	}
}
