package shipped_test

import (
	"path"
	"strings"
	"syscall"
	"testing"

	"xbatch/internal/job"
	"xbatch/internal/node/proctree"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
)

func builtIn(t *testing.T) settings.Settings {
	t.Helper()
	p, err := plan.FromChanges(nil)
	if err != nil {
		t.Fatal(err)
	}
	return p.Settings
}

func process(command string) *proctree.Process {
	argv := strings.Fields(command)
	return &proctree.Process{Name: path.Base(argv[0]), Argv: argv}
}

func TestWhichProgramHasWhichRecipe(t *testing.T) {
	s := builtIn(t)
	for want, commands := range map[string][]string{
		"GROMACS":              {"gmx mdrun", "/opt/gmx_mpi_d -quiet mdrun -cpi", "mdrun_mpi.openmpi -s a", "mdrun_d"},
		"CP2K":                 {"cp2k in", "cp2k.psmp in", "cp2k.sopt in", "cp2k.pdbg in"},
		"Quantum ESPRESSO":     {"pw.x -in a"},
		"VASP":                 {"vasp_std"},
		"Lightning":            {"python3 main.py fit --config a"},
		"Hugging Face Trainer": {"python3 a.py --enable_jit_checkpoint", "python3 a.py --enable-jit-checkpoint true"},
		"RAxML-NG":             {"raxml-ng --all", "raxml-ng-mpi", "raxml-ng-static", "raxml-ng-2 --all"},
		"IQ-TREE":              {"iqtree -s a", "iqtree2", "iqtree2-mpi -s a", "iqtree-omp", "iqtree3_intel -s a"},
		"Snakemake":            {"/usr/bin/python3 /usr/bin/snakemake -c1", "python3 -m snakemake"},
		"": {
			"gmx grompp -f mdrun.mdp", "python3 mdrun_report.py", "python3 cp2k.py",
			"python3 iqtree_summary.py", "python3 iqtree2.py", "python3 raxml-ng-summary.py",
			"python3 a.py --exit-signal-handler-for-dataloader", "python3 snakemake_report.py",
		},
	} {
		for _, command := range commands {
			recipe, _ := proctree.KnownAs(process(command), s)
			if recipe.Name != want {
				t.Errorf("%s: got %q, want %q", command, recipe.Name, want)
			}
		}
	}
}

// Python always catches INT. With --exit-signal-handler-for-training, TERM and INT end it without a save.
func TestMegatronGetsOnlyASignalOnWhichItSaves(t *testing.T) {
	const (
		handler  = " --exit-signal-handler"
		training = " --exit-signal-handler-for-training"
		term     = syscall.SIGTERM
		none     = syscall.Signal(0)
	)
	s := builtIn(t)
	for _, c := range []struct {
		args          string
		catches, want syscall.Signal
	}{
		{handler, term, term},
		{handler + " --exit-signal SIGTERM", term, term},
		{handler + " --exit-signal SIGUSR1", syscall.SIGUSR1, syscall.SIGUSR1},
		{" --exit-signal=SIGUSR2" + handler, syscall.SIGUSR2, syscall.SIGUSR2},
		{handler + " --exit-signal SIGINT", none, syscall.SIGINT},
		{" --exit-signal SIGINT" + handler + " --bf16", none, syscall.SIGINT},
		{" --exit-signal SIGINT", none, none},
		{training, term, none},
		{training + handler, term, none},
		{handler + training + " --exit-signal SIGINT", term, none},
		{handler + training + " --exit-signal SIGUSR2", syscall.SIGUSR2, syscall.SIGUSR2},
	} {
		p := process("python3 pretrain_gpt.py" + c.args)
		p.Caught = job.SetOf(syscall.SIGINT)
		if c.catches != none {
			p.Caught |= job.SetOf(c.catches)
		}
		got := none
		recipe := proctree.Recipe(p, s)
		if recipe != nil {
			got = recipe.Signal
		}
		if got != c.want {
			t.Errorf("%s: got %v, want %v", c.args, got, c.want)
		}
	}
}

func TestWhichArgumentsResume(t *testing.T) {
	const megatron = "python3 a.py --exit-signal-handler "
	s := builtIn(t)
	for command, want := range map[string]bool{
		"gmx mdrun -cpi a.cpt":                    true,
		"gmx mdrun --cpi":                         true,
		"gmx mdrun -cpo a.cpt":                    false,
		megatron + "--load a":                     true,
		megatron + "--load=a":                     true,
		megatron + "--load-main-params-from-ckpt": false,
		megatron + "--load a --finetune":          false,
		megatron + "--exit-signal SIGUSR2":        false,
		"raxml-ng --rfdist":                       true,
		"raxml-ng --redo":                         false,
		"raxml-ng -redo":                          false,
		"raxml-ng --re":                           false,
		"iqtree2 --undo":                          true,
		"iqtree2 -redo":                           false,
		"iqtree2 --redo-tree":                     false,
		"snakemake --rerun-incomplete":            true,
		"snakemake --forceall":                    false,
	} {
		p := process(command)
		recipe, known := proctree.KnownAs(p, s)
		if !known || recipe.Resumes(p.Argv[1:]) != want {
			t.Errorf("%s: the recipe %q does not say %t", command, recipe.Name, want)
		}
	}
}

func TestWhichProgramsAreSupervisors(t *testing.T) {
	s := builtIn(t)
	for command, want := range map[string]bool{
		"java -cp a.jar nextflow.cli.Launcher run a":             true,
		"java -Xmx1g -jar /a/nextflow-25.04.6-one.jar run a":     true,
		"java -Xmx1g -jar /a/nextflow run a":                     true,
		"java -Xmx1g -jar ./nextflow -log b run a":               true,
		"java -Xmx1g -jar /a/nextflow-25.04.6-dist run a":        true,
		"java -jar picard.jar SortSam --TMP_DIR /a/nextflow":     false,
		"java -jar /a/nextflow/picard.jar SortSam":               false,
		"python3 /usr/bin/snakemake":                             true,
		"python3 -m distributed.cli.dask_worker tcp://a":         true,
		"python3 /a/process_worker_pool.py --max_workers=1":      true,
		"java -cp a org.apache.spark.deploy.worker.Worker spark": true,
	} {
		got := proctree.Supervisor([]*proctree.Process{process(command)}, s) != nil
		if got != want {
			t.Errorf("%s: got %t", command, got)
		}
	}
}

// Snakemake runs a rule of Python in a second Snakemake.
func TestOnlySnakemakesRulesAreKilledWithItsFinalTerm(t *testing.T) {
	rule := process("python3 -m snakemake --target-jobs a:")
	rule.PID = 2
	for _, c := range []struct {
		command   string
		onTimeout settings.Reaction
		want      int
	}{
		{"python3 /usr/bin/snakemake", settings.Requeue, 1},
		{"python3 /usr/bin/snakemake", settings.Retry, 1},
		{"python3 /usr/bin/snakemake", settings.Stop, 0},
		{"jupyter-lab", settings.Requeue, 0},
		{"gmx mdrun", settings.Requeue, 0},
	} {
		s := builtIn(t)
		s.OnTimeout = c.onTimeout
		p := process(c.command)
		p.Children = []*proctree.Process{rule}
		got := proctree.Awaited(p, s)
		if len(got) != c.want {
			t.Errorf("%s with on-timeout=%s: got %v", c.command, c.onTimeout, got)
		}
	}
}

func TestWhichCommandsStartADaemon(t *testing.T) {
	s := builtIn(t)
	for command, want := range map[string]bool{
		"rclone mount a: b --daemon":            true,
		"rclone mount --daemon a: b":            true,
		"rclone mount a: b --daemon=true":       true,
		"rclone mount a: b --daemon=false":      false,
		"rclone mount a: b --daemon-timeout 1m": false,
		"redis-server --daemonize yes":          true,
		"redis-server --daemonize no":           false,
	} {
		if s.DaemonCommands.Match(command) != want {
			t.Errorf("%s: want %t", command, want)
		}
	}
}
