// Package golden is where a person reviews the rewrite. Each case holds a command, the files that
// it reads, and under "want" what Slurm is given. `make golden` rewrites those.
package golden

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"xbatch/internal/cli"
	"xbatch/internal/plan"
	"xbatch/internal/proc"
	"xbatch/internal/shell"
	"xbatch/internal/slurmopt"
	"xbatch/internal/xflag"
	"xbatch/rewrite"
	"xbatch/templates"
)

var update = flag.Bool("update", false, "rewrite the cases")

var install = plan.Install{GuardDir: "/opt/xbatch/libexec/xbatch/guards/0123456789abcdef", RecordDir: "/home/me/.local/state/xbatch"}

func TestRewrite(t *testing.T) {
	paths, _ := filepath.Glob("*.txtar")
	for _, path := range paths {
		t.Run(strings.TrimSuffix(path, ".txtar"), func(t *testing.T) {
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			want := &archive.Files[len(archive.Files)-1]
			got := []byte(rewritten(t, archive, strings.Contains(path, "whole")))
			if *update {
				want.Data = got
				if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			if changes := diff.Diff("want", want.Data, "got", got); changes != nil {
				t.Errorf("%s\nif this is meant, run make golden", changes)
			}
		})
	}
}

// rewritten spells what Slurm is given. Unless whole, it folds what every case has in common.
func rewritten(t *testing.T, archive *txtar.Archive, whole bool) string {
	files := map[string][]byte{}
	for _, f := range archive.Files {
		files[f.Name] = f.Data
	}
	words, err := shlex.Split(string(files["command"]))
	check(t, err)
	program := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(word, "=") })
	policy := filepath.Join(t.TempDir(), "policy.toml")
	check(t, os.WriteFile(policy, files["policy.toml"], 0o600))
	env := proc.Env(words[:program]).With("XBATCH_POLICY_PATH=" + policy)

	scanner := slurmopt.Scanner{Command: slurmopt.Sbatch, Resolve: func(name string) (string, slurmopt.Arity, bool) { return name, slurmopt.None, false }}
	render := batch
	if words[program] == "xrun" {
		scanner.Command, render = slurmopt.Srun, step
	}
	line, err := xflag.Split(scanner, words[program+1:])
	check(t, err)
	check(t, line.Unparsed)
	text := render(t, scanner, line, files, env)
	if whole {
		return text
	}
	return fold(t, text)
}

func batch(t *testing.T, scanner slurmopt.Scanner, line xflag.Line, files map[string][]byte, env proc.Env) string {
	name, script := "wrap", rewrite.Wrap(line.Slurm.Flags().Value("wrap"))
	if operands := line.Slurm.Operands(); len(operands) > 0 {
		name, script = operands[0], files[operands[0]]
	}
	request, err := rewrite.Read(scanner, line.Slurm, script, env.Lookup)
	check(t, err)
	decision, err := cli.DecideBatch(name, request, line.Set, env)
	check(t, err)
	added, p := decision.Plan(request, install, env)
	return "$ sbatch " + shell.Join(rewrite.Args(line.Slurm, "STAGE/"+name)) + "\n" + string(rewrite.Script(request, p, added))
}

func step(t *testing.T, _ slurmopt.Scanner, line xflag.Line, _ map[string][]byte, env proc.Env) string {
	if why := rewrite.Obstacle(line.Slurm, env.Lookup); why != "" {
		return "untouched: " + why + "\n"
	}
	choices, defaults, err := cli.StepPolicy{Env: env}.Decide(line)
	check(t, err)
	p := plan.Plan{Settings: choices.Settings, Install: install}
	if rewrite.IsDaemon(line.Slurm, p) {
		p.Step.Token = "TOKEN"
	}
	rewritten := rewrite.Tasks(line.Slurm, p, defaults, env.Lookup)
	added := proc.Env(rewritten.Env)
	p, err = plan.Unpack(added.Get(plan.TaskVariable))
	check(t, err)
	return "$ srun " + shell.Join(rewritten.Args) + "\n" + added.Get(plan.LauncherVariable) + "#= " + strings.Join(p.Lines(), "\n#= ") + "\n"
}

func fold(t *testing.T, text string) string {
	usual, err := cli.DecideBatch("", rewrite.Request{}, nil, nil)
	check(t, err)
	for _, line := range (plan.Plan{Settings: usual.Settings, Install: install}).Lines() {
		text = strings.Replace(text, "#= "+line+"\n", "", 1)
	}
	return strings.NewReplacer(
		templates.Batch(), "[launcher]\n", templates.Task(), "[launcher]\n",
		templates.Assign("dir", install.GuardDir)+templates.Assign("owner", ""), "",
		strings.Repeat("\n", slurmopt.ForeignWindow), "\n[empty lines]\n", strings.Repeat("true\n", 90), "[90 commands]\n",
	).Replace(text)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
