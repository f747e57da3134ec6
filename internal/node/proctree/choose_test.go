package proctree

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"xbatch/internal/job"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
)

// p makes a process of "command [signs]": ! catches USR1 and TERM, * catches everything,
// & is in the background , | reads a pipe and > writes one. What follows # is its script.
func p(text string, children ...*Process) *Process {
	text, script, _ := strings.Cut(text, " # ")
	argv := strings.Fields(strings.TrimRight(text, "!*&|> "))
	process := &Process{Name: argv[0], Argv: argv, Script: script, Children: children}
	if strings.Contains(text, "|") {
		process.Stdin = "pipe:[1]"
	}
	if strings.Contains(text, ">") {
		process.Stdout = "pipe:[2]"
	}
	if strings.Contains(text, "!") {
		process.Caught = 1<<(syscall.SIGUSR1-1) | 1<<(syscall.SIGTERM-1)
	}
	if strings.Contains(text, "*") {
		process.Caught = ^job.SignalSet(0)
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
		{p("bash", p("python3 -u /bin/uv !", p("train !"))), nil, "train///bash/"},
		{p("python", p("solver !")), nil, "solver////"},
		{p("bash", p("plain"), p("java !"), p("goprog *")), nil, "////"},
		{p("bash", p("java -jar sim !"), p("other !")), shell.Patterns{"java"}, "java///bash/"},
		{p("bash -c python_train.py", p("python train.py")), shell.Patterns{"*train.py*"}, "python///bash/"},
		{p("bash", p("mpirun !", p("srun !"), p("rank !"))), nil, "mpirun///bash/"},
		{p("bash", p("prterun ./rank !", p("srun !"))), shell.Patterns{"mpirun"}, "prterun///bash/"},
		{p("bash", p("mpirun !", p("srun !"), p("rank"))), nil, "///bash/srun"},
		{p("bash", p("xguard shim srun *"), p("xguard keep *")), nil, "///bash/xguard"},
	} {
		s := settings.Default()
		s.Launchers = shell.Patterns{"timeout", "uv"}
		s.MPILaunchers = shell.Patterns{"mpirun"}
		s.NeverSignal = shell.Patterns{"tee", "java"}
		s.CheckpointProcess = c.named
		d := ToCheckpoint([]*Process{c.tree}, s)
		chosen := []string{names(d.Programs), names(d.Forwarded), names(d.Traps), names(d.Freeze), names(d.Steps)}
		got := strings.Join(chosen, "/")
		if got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestToStop(t *testing.T) {
	for _, c := range []struct {
		tree *Process
		want string
	}{
		{p("bash", p("sh", p("train", p("worker"))), p("tee |")), "bash sh train; false"},
		{p("bash", p("cat"), p("train |")), "bash cat train; false"},
		{p("bash ! # trap x TERM", p("srun !")), "bash; true"},
		{p("bash ! # trap 'kill $pid' TERM", p("train &")), "bash; true"},
		{p("bash ! # trap x TERM", p("train &")), "bash; true"},
		{p("bash", p("train &")), "bash train; false"},
		{p("bash * # . ./lib; trap x EXIT", p("time &", p("train"))), "bash time; true"},
		{p("bash * # trap x EXIT", p("server &", p("worker &"))), "bash; false"},
		{p("python", p("solver")), "python; false"},
		{p("bash", p("python /bin/conda run", p("sh >", p("train >")))), "bash sh train; false"},
		{p("bash", p("conda", p("train"))), "bash conda; false"},
	} {
		s := settings.Settings{Filters: shell.Patterns{"tee", "cat"}, Launchers: shell.Patterns{"conda"}}
		chosen := ToStop(c.tree, s)
		got := fmt.Sprint(names(chosen), "; ", c.tree.MayTrapTerm())
		if got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

// The built-in lists and recipes, on the trees of real programs.
func TestTheBuiltInPolicy(t *testing.T) {
	builtIn, err := plan.FromChanges(nil)
	if err != nil {
		t.Fatal(err)
	}
	const train = "python3 pretrain.py --exit-signal-handler"
	for _, c := range []struct {
		tree *Process
		want string // the programs, and the recipe of the first
	}{
		{p("bash", p("xz data !"), p("wget url !"), p("fuse-overlayfs !")), ""},
		{p("pt_elastic !", p("train !", p("loader !"))), "train"},
		{p("python3 -m torch.distributed.run x.py !", p("train !")), "train"},
		{p("mpirun gmx_mpi mdrun !", p("gmx_mpi mdrun !"), p("gmx_mpi mdrun !")), "gmx_mpi gmx_mpi GROMACS"},
		{p("gmx grompp !"), "gmx"},
		{p("gmx mdrun"), ""}, // it has yet to set its handler
		{p("hydra_pmi_proxy !", p("vasp_std")), "vasp_std VASP"},
		{p("nsys "+train+" !", p(train+" !", p(train+" !"))), "nsys"},
		{p("profile "+train, p(train+" !", p(train+" !"))), "python3 Megatron-LM"},
	} {
		programs := ToCheckpoint([]*Process{c.tree}, builtIn.Settings).Programs
		got := names(programs)
		if len(programs) > 0 && Recipe(programs[0], builtIn.Settings) != nil {
			got += " " + Recipe(programs[0], builtIn.Settings).Name
		}
		if got != c.want {
			t.Errorf("%q: got %q, want %q", c.tree.Argv, got, c.want)
		}
	}
}
