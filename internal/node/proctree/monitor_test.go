package proctree

import (
	"testing"

	"xbatch/internal/plan"
)

func script(text string, children ...*Process) *Process {
	top := p("bash", children...)
	top.Script, top.OfScript = text, true
	return top
}

// loop is a subshell in the background.
func loop(children ...*Process) *Process {
	sub := p("bash &", children...)
	sub.Name, sub.IsForked = "loop", true
	return sub
}

func piped(writer, reader *Process) *Process {
	writer.Stdout, reader.Stdin = "pipe:[7]", "pipe:[7]"
	return script("", writer, reader)
}

func TestMonitors(t *testing.T) {
	const watch = "while sleep 2; do date; nvidia-smi | tail -1; done >>gpu.csv &\n"
	sleeps := func(seconds string) *Process { return loop(p("sleep " + seconds + " &")) }
	sharedTee := piped(p("vmstat 1 &"), p("tee log"))
	sharedTee.Stderr = "pipe:[7]"
	for name, c := range map[string]struct {
		tree *Process
		want string
	}{
		"programs":                  {script("", p("nvidia-smi -l &"), p("top -b")), "nvidia-smi top"},
		"one below the work":        {script("", p("train", p("dcgmi dmon"))), "dcgmi"},
		"namesakes":                 {script("", p("./top --seed 1"), p("ps --port 1"), p("dcgmi diag")), ""},
		"one that runs the work":    {script("", p("pidstat 1 -e train", p("train"))), ""},
		"one with a wrapper":        {script("", p("timeout 1h sar 1", p("sar 1", p("sadc 1")))), "timeout"},
		"a loop":                    {script(watch+"train &", sleeps("2"), p("train &")), "loop"},
		"caught at its monitor":     {script(watch, loop(p("nvidia-smi &"), p("tail -1 &"))), "loop"},
		"a loop of steps":           {script("while sleep 2; do srun timeout 5 dstat; done &", sleeps("2")), "loop"},
		"a loop that works too":     {script("while sleep 2; do nvidia-smi; cp a b; done &", sleeps("2")), ""},
		"with a filter":             {script("while sleep 2; do nvidia-smi; gzip a; done &", sleeps("2")), ""},
		"or an unknown command":     {script("while sleep 2; do nvidia-smi; $next; done &", sleeps("2")), ""},
		"a loop without a monitor":  {script("while sleep 2; do date >>a; done &", sleeps("2")), ""},
		"two loops that look alike": {script(watch+"while sleep 2; do cp a b; done &", sleeps("2")), ""},
		"two that differ":           {script(watch+"while sleep 3; do cp; done &", sleeps("3"), sleeps("2")), "loop"},
		"a loop from another file":  {script(watch+". lib; copy &", sleeps("2"), sleeps("2")), ""},
		"that runs alone":           {script(watch+". lib; copy &", sleeps("3")), ""},
		"an unreadable script":      {script(watch+"'", sleeps("2")), ""},
		"a script that only loops":  {script("while sleep 2; do nvidia-smi; done", p("sleep 2")), ""},
		"one in the background":     {script("", p("sh gpus.sh & # while sleep 2; do nvidia-smi; done")), "sh"},
		"and in the foreground":     {script("", p("sh gpus.sh # while sleep 2; do nvidia-smi; done")), ""},
		"or as a task":              {p("sh gpus.sh # while sleep 2; do nvidia-smi; done"), "sh"},
		"a step":                    {script("", p("xguard shim srun --overlap -n 2 vmstat 2 &")), "xguard"},
		"a guarded one":             {script("", p("srun -n2 /bin/bash -p -c code xbatch vmstat &")), "srun"},
		"an awaited one":            {script("", p("srun vmstat 2")), ""},
		"a name in an option":       {script("", p("srun -J vmstat --x-monitors iostat train &")), ""},
		"a step with work as well":  {script("", p("srun train : vmstat &")), ""},
		"a filter":                  {piped(p("vmstat 1 &"), p("awk 1 &")), "vmstat awk"},
		"a reader that is none":     {piped(p("vmstat 1 &"), p("analyse &")), "vmstat"},
		"a filter of the work":      {piped(p("train"), p("tee log")), ""},
		"and of both":               {sharedTee, "vmstat"},
	} {
		got := names(Monitors([]*Process{c.tree}, plan.BuiltIn().Settings))
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestCheckpointPassesOverMonitors(t *testing.T) {
	tree := script("", p("srun vmstat 2 &"), p("top -b !"), p("xrun train"))
	d := ToCheckpoint([]*Process{tree}, plan.BuiltIn().Settings)
	if names(d.Steps) != "xrun" || len(d.Programs) > 0 {
		t.Errorf("got the steps %q and the programs %q", names(d.Steps), names(d.Programs))
	}
}
