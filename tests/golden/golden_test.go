// Package golden is where a person reviews the rewrite. Each case holds a command, the files that
// it reads, and under "want" what Slurm is given. `make golden` rewrites those.
package golden

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/shlex"
	"github.com/rogpeppe/go-internal/diff"
	"github.com/rogpeppe/go-internal/txtar"

	"xbatch/internal/job"
	"xbatch/internal/login/cli"
	"xbatch/internal/plan"
	"xbatch/internal/settings/xflag"
	"xbatch/internal/shell"
	"xbatch/internal/slurm/options"
	"xbatch/internal/xctl/review"
	"xbatch/rewrite"
	"xbatch/templates"
)

var update = flag.Bool("update", false, "rewrite the cases")

var install = review.Install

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
			changes := diff.Diff("want", want.Data, "got", got)
			if changes != nil {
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
	env := job.Env(words[:program]).With("XBATCH_POLICY_PATH=" + policy)

	render := batch
	if words[program] == "xrun" {
		render = step
	}
	text := render(t, words[program+1:], files, env)
	if whole {
		return text
	}
	return fold(t, text)
}

// batch gives what xctl review would keep.
func batch(t *testing.T, args []string, files map[string][]byte, env job.Env) string {
	var name string
	var arguments []string
	i := slices.IndexFunc(args, func(arg string) bool { return files[arg] != nil })
	if i >= 0 {
		name = args[i]
		arguments = args[i+1:]
		args = args[:i]
	}
	rewritten, err := review.Submitter{Flags: args, Env: env}.Rewrite(name, files[name], arguments...)
	check(t, err)
	return rewritten.Text
}

func step(t *testing.T, args []string, _ map[string][]byte, env job.Env) string {
	noPlugins := func(name string) (string, options.Arity, bool) { return name, options.None, false }
	line, err := xflag.Split(options.Scanner{Command: options.Srun, Resolve: noPlugins}, args)
	check(t, cmp.Or(err, line.Unparsed))
	why := rewrite.Obstacle(line.Slurm, env.Lookup)
	if why != "" {
		return "untouched: " + why + "\n"
	}
	choices, defaults, err := cli.StepPolicy{Env: env}.Decide(line)
	check(t, err)
	p := plan.Plan{Settings: choices.Settings, Install: install}
	if rewrite.IsDaemon(line.Slurm, p) {
		p.Step.Token = "TOKEN"
	}
	rewritten := rewrite.Tasks(line.Slurm, p, defaults, env.Lookup)
	added := job.Env(rewritten.Env)
	p, err = plan.Unpack(added.Get(plan.TaskVariable))
	check(t, err)
	command := "$ srun " + shell.Join(rewritten.Args) + "\n"
	return command + added.Get(plan.LauncherVariable) + "#= " + strings.Join(p.Lines(), "\n#= ") + "\n"
}

func fold(t *testing.T, text string) string {
	text, _, _ = strings.Cut(text, "\n## The guard's built-in")
	usual, err := cli.DecideBatch("", rewrite.Request{}, nil, nil)
	check(t, err)
	for _, line := range (plan.Plan{Settings: usual.Settings, Install: install}).Lines() {
		text = strings.Replace(text, "#= "+line+"\n", "", 1)
	}
	return strings.NewReplacer(
		templates.Batch(), "[launcher]\n",
		templates.Task(), "[launcher]\n",
		templates.Assign("dir", install.GuardDir)+templates.Assign("owner", ""), "",
		templates.AssignList("switches", install.OffSwitch.Files()), "",
		strings.Repeat("\n", options.ForeignWindow), "\n[empty lines]\n",
		strings.Repeat("true\n", 90), "[90 commands]\n",
	).Replace(text)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
