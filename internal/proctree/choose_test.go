package proctree

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"xbatch/internal/proc"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
)

// p makes a process of "command [marks]": ! catches USR1 and TERM, * catches everything,
// & is in the background and | reads a pipe. What follows # is its script.
func p(text string, children ...*Process) *Process {
	text, script, _ := strings.Cut(text, " # ")
	argv := strings.Fields(strings.TrimRight(text, "!*&| "))
	process := &Process{Name: argv[0], Argv: argv, Script: script, Children: children, ReadsPipe: strings.Contains(text, "|")}
	if strings.Contains(text, "!") {
		process.Caught = 1<<(syscall.SIGUSR1-1) | 1<<(syscall.SIGTERM-1)
	}
	if strings.Contains(text, "*") {
		process.Caught = ^proc.SignalSet(0)
	}
	if strings.Contains(text, "&") {
		process.Ignored = 1<<(syscall.SIGINT-1) | 1<<(syscall.SIGQUIT-1)
	}
	return process
}

func names(all []*Process) string {
	var words []string
	for _, process := range all {
		words = append(words, process.Name)
	}
	return strings.Join(words, " ")
}

func TestToCheckpoint(t *testing.T) {
	for _, c := range []struct {
		tree  *Process
		named shell.Patterns
		want  string // programs / forwarded / traps / frozen / steps
	}{
		{p("bash", p("train !", p("worker !")), p("tee !|")), nil, "train///bash/"},
		{p("bash * # trap clean EXIT", p("timeout !", p("uv !", p("sh", p("train !"))))), nil, "train///sh bash/"},
		{p("bash * # trap a EXIT; trap b USR1", p("train !")), nil, "train//bash//"},
		{p("bash ! # trap 'kill $pid' USR1", p("train !&")), nil, "/train/bash//"},
		{p("bash", p("monitor !&"), p("sort")), nil, "monitor////"},
		{p("bash", p("a !&"), p("b !&")), nil, "a b///bash/"},
		{p("python", p("solver !")), nil, "solver////"},
		{p("bash", p("plain"), p("java !"), p("goprog *")), nil, "////"},
		{p("bash", p("java -jar sim !"), p("other !")), shell.Patterns{"java"}, "java///bash/"},
		{p("bash -c python_train.py", p("python train.py")), shell.Patterns{"*train.py*"}, "python///bash/"},
		{p("bash", p("mpirun !", p("srun !"), p("rank !"))), nil, "mpirun///bash/"},
		{p("bash", p("mpirun !", p("srun !"), p("rank"))), nil, "///bash/srun"},
		{p("bash", p("xguard shim srun *"), p("xguard keep *"), p("xguard gate *")), nil, "///bash/xguard"},
	} {
		s := settings.Default()
		s.Launchers, s.MPILaunchers, s.NeverSignal = shell.Patterns{"timeout", "uv"}, shell.Patterns{"mpirun"}, shell.Patterns{"tee", "java"}
		s.CheckpointProcess = c.named
		d := ToCheckpoint([]*Process{c.tree}, s)
		if got := strings.Join([]string{names(d.Programs), names(d.Forwarded), names(d.Traps), names(d.Freeze), names(d.Steps)}, "/"); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestToStop(t *testing.T) {
	for _, c := range []struct {
		tree *Process
		want string
	}{
		{p("bash", p("sh", p("train", p("worker"))), p("tee |")), "bash sh train; true false"},
		{p("bash", p("cat"), p("train |")), "bash cat train; true false"},
		{p("bash ! # trap x TERM", p("srun !")), "bash; false true"},
		{p("bash ! # trap 'kill $pid' TERM", p("train &")), "bash; false true"},
		{p("bash ! # trap x TERM", p("train &")), "bash train; false true"},
		{p("python", p("solver")), "python; false false"},
	} {
		chosen := ToStop(c.tree, shell.Patterns{"tee", "cat"})
		interrupts, traps := Interrupts(c.tree, chosen)
		if got := fmt.Sprint(names(chosen), "; ", interrupts, traps); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestStateOfAnOddName(t *testing.T) {
	stat, _ := os.ReadFile("/proc/self/stat")
	_, rest, _ := strings.Cut(string(stat), ") ")
	if s := parseState(1, "1 (a) Z (b\n) "+rest); s.Name != "a) Z (b\n" || s.Ended || s.Start == 0 {
		t.Errorf("got %+v", s)
	}
}
