package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"xbatch/internal/dev/mutate"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
	"xbatch/internal/slurm/options"
	"xbatch/internal/ui"
)

func outcome(p Policy, r Request) string {
	var words []string
	o := p.Apply(r)
	c := settings.Choices{Settings: settings.Default()}.Apply(o.Set...)
	for _, d := range settings.All {
		value := d.Get(c.Settings)
		if value != d.Get(settings.Default()) && !d.IsList() {
			words = append(words, d.Name+"="+value)
		}
	}
	return strings.Join(append(words, o.Flags[options.Sbatch].Words()...), " ")
}

func parse(t *testing.T, text string) Policy {
	t.Helper()
	p, err := Parse(File{"p.toml", []byte(text)})
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return p
}

func TestMatch(t *testing.T) {
	p := parse(t, `
default-partition = "low"
[[rule]]
match  = { partition = ["low", "scav*"] }
set    = { on-preempt = "continue" }
sbatch = "--mem=1G -t5"
[[rule]]
match  = { partition = "low", array = true, user = "a*" }
set    = { on-preempt = "checkpoint" }
sbatch = "--mem-per-cpu=2G"
[[rule]]
match = { script = '(?m)^train ', account = "ml", qos = "*", job-name = "run?" }
set   = { max-restarts = 1 }
`)
	for _, c := range []struct {
		request Request
		want    string
	}{
		{Request{Given: given("partition", "main")}, ""},
		{Request{}, "on-preempt=continue --mem=1G --time=5"},
		{Request{Given: given("partition", "main,scavenge")}, "on-preempt=continue --mem=1G --time=5"},
		{Request{Given: given("array", "1"), User: "bo"}, "on-preempt=continue --mem=1G --time=5"},
		{Request{Given: given("array", "1"), User: "al"}, "on-preempt=checkpoint --time=5 --mem-per-cpu=2G"},
		{
			Request{Given: given("partition", "x", "account", "ml"), JobName: "run1", Script: []byte("a\ntrain b")},
			"max-restarts=1",
		},
		{Request{Given: given("partition", "x", "account", "ml"), JobName: "run1", Script: []byte("a train b")}, ""},
	} {
		got := outcome(p, c.request)
		if got != c.want {
			t.Errorf("%+v: got %q, want %q", c.request, got, c.want)
		}
	}
}

func TestEverySpellingReadsAlike(t *testing.T) {
	const clean = "[[rule]]\nmatch = { partition = \"low\" }\nset = { on-oom = \"warn\", max-restarts = 3 }\n"
	for _, text := range []string{
		clean, "\ufeff" + clean, strings.TrimSpace(clean),
		strings.ReplaceAll(clean, "\n", "\r\n"),
		strings.ReplaceAll(clean, "\n", " \t\n\n"),
		strings.NewReplacer(
			"warn", " Warn ", "rule", "Rule", "on-oom", "ON-OOM", "3", `"3"`, "low", " low",
		).Replace(clean),
		strings.Replace(clean, "low", "main, low", 1),
		"[[rule]]\nmatch.partition = ['low']\n[rule.set]\non-oom = 'warn'\nmax-restarts = 3\n",
		`rule = [{ match.partition = "low", set = { on-oom = "warn", max-restarts = 3 } }]`,
	} {
		got := outcome(parse(t, text), Request{Given: given("partition", "low")})
		if got != "on-oom=warn max-restarts=3" {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string][]string{
		"[[rule]]\n[[rule]]\nset = { on-om = 1, on-oom = \"wran\", warn-before = 5 }": {
			`3:9: unknown key "on-om"; did you mean on-oom?`,
			`3:29: on-oom: "wran" is not one of auto, abort, warn, retry; did you mean warn?`,
			`3:51: warn-before: "5" has no unit`,
		},
		"[[rules]]\nname = 'a'\nset = {}": {`1:3: unknown key "rules"; did you mean rule?`},
		"[[program]]\nname = 'a'\nprocess = 'a'\nsignal = 'KILL'\nresum = 'x'": {
			"4:10: signal: no program can catch KILL",
			`5:1: unknown key "resum"; did you mean resume?`,
			"1:3: say how this program saves",
		},
		"[[program]]\nname = 'a'\nprocess = 'a'\nfile = '../x'": {
			"1:3: file is made in the program's working directory",
		},
		"[[program]]\nname = 'a'\nperiodic = true\n[[program]]\nprocess = []": {
			"1:3: this program matches nothing",
			"4:3: this program has no name",
		},
		"[rule]\nname = 'a'":      {"1:2: start each rule with [[rule]]"},
		"on-oom = 'warn'":         {`1:1: unknown key "on-oom"; a setting goes in a [[rule]]`},
		"[[rule]]\nmatch = 'low'": {"2:9: match takes a table"},
		"[[rule]]\nmatch = { partiton = 'a', qos = '[' }": {
			`2:11: unknown key "partiton"; did you mean partition?`,
			`2:33: qos: "[" is not a pattern`,
		},
		"[[rule]]\nmatch.script = '('":                  {"2:16: script: error parsing regexp"},
		"[[rule]]\nmatch.script = \"a\\.b\"":            {"write a regular expression in 'single quotes'"},
		"[[rule]]\nset.on-oom = ['warn']":               {"2:5: on-oom takes one value"},
		"[[rule]]\nset.guard = 'on'\nset.Guard = 'off'": {"3:5: guard is given twice"},
		"[[rule]]\nset.daemon = true":                   {"daemon is for one step"},
		"[[rule]]\nset.on-oom = warn":                   {"2:14: "},
		"[[rule]]\nname = “a”":                          {"2:8: TOML has no curly quotes"},
		"[[rule]]\nsbatch = '--mail-typ3=END'": {
			"2:10: sbatch: sbatch has no option --mail-typ3; did you mean --mail-type?",
		},
		"[[rule]]\nsbatch = '--plugin value'":   {`"value" belongs to no option`},
		"[[rule]]\nsbatch = '--x-on-oom=warn'":  {"settings go in set"},
		"[[rule]]\ndefault-partition = 'a'":     {"2:1: default-partition is not part of a rule"},
		"\xff\xfe[\x00":                         {"1:1: the file is in UTF-16"},
		"# caf\xe9\n":                           {"1:6: this is not UTF-8"},
		"a = " + strings.Repeat("{a=[", 200000): {"p.toml:1:"},
	} {
		_, err := Parse(File{"p.toml", []byte(text)})
		faults := ui.Faults(err)
		if len(faults) != len(want) {
			t.Errorf("%.80q: got %v, want %q", text, faults, want)
			continue
		}
		for i, fault := range faults {
			if !strings.Contains(fault.Error(), want[i]) {
				t.Errorf("%.80q: got %q, want %q", text, fault, want[i])
			}
		}
	}
}

func TestLayers(t *testing.T) {
	site, user := t.TempDir(), t.TempDir()
	write := func(dir, name, set string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("[[rule]]\nset = { "+set+" }"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(site, "90-late.toml", "max-restarts = 1, on-oom = 'warn'")
	write(site, "50-replaced.toml", "on-timeout = 'requeue'")
	write(site, "40-workflows.toml", "")
	write(user, "10-early.TOML", "max-restarts = 2")
	write(user, "50-replaced.toml", "warn-before = '1m'")
	write(user, ".#lock.toml", "broken")
	write(user, "old.toml.bak", "broken")
	p, err := Load([]string{site, "/no/such/place"}, user)
	got := outcome(p, Request{Script: []byte("submitit.core._submit")})
	if err != nil || got != "on-oom=warn warn-before=1m max-restarts=2" {
		t.Errorf("got %q, %v", got, err)
	}

	if err := os.Symlink("/dev/zero", filepath.Join(site, "endless.toml")); err != nil {
		t.Fatal(err)
	}
	_, err = Load([]string{site}, "relative:/no/such/place")
	for _, want := range []string{"1 MiB at most", "is a relative path", "/no/such/place: cannot read"} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q is not in %v", want, err)
		}
	}
}

func TestShipped(t *testing.T) {
	p, err := Load(nil, "")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ partition, script, want string }{
		{"main", "python train.py --observer", ""},
		{"preemptible", "", ""},
		{"main", "# jupyter lab, or ray start", ""},
		{
			"main",
			"snakemake x && touch '/w/.snakemake/tmp.a/1.jobfinished' || " +
				"(touch '/w/.snakemake/tmp.a/1.jobfailed'; exit 1)",
			"on-oom=warn max-restarts=0",
		},
		{"main", "#!/bin/sh\n# properties = {\"type\": \"single\"}\n", "on-oom=warn max-restarts=0"},
		{"main", "#!/bin/bash\nnxf_main() {\n", "on-oom=warn max-restarts=0"},
		{
			"main",
			"/bin/bash /data/cromwell-executions/wf/1f/call-align/shard-0/execution/script",
			"on-oom=warn max-restarts=0",
		},
		{"main", "exec _toil_worker job file:store id", "on-oom=warn max-restarts=0"},
		{"main", "#!/bin/bash\n_galaxy_setup_environment() {\n", "on-oom=warn max-restarts=0"},
		{"scavenge", "NXF_CHDIR=/work", "on-oom=warn max-restarts=0"},
		{"scavenge", "python -m snakemake --slurm-jobstep", "on-oom=warn max-restarts=0"},
		{
			"main",
			"python -m submitit.core._submit",
			"on-preempt=checkpoint checkpoint-signal=USR2 max-restarts=0 stop-timeout=5s",
		},
	} {
		got := outcome(p, Request{Given: given("partition", c.partition), Script: []byte(c.script)})
		if got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

// Every example in the site's file must work once its comment signs are gone.
func TestSiteExamples(t *testing.T) {
	text, err := os.ReadFile("../../../share/xbatch/site.toml")
	if err != nil {
		t.Fatal(err)
	}
	p := parse(t, regexp.MustCompile(`(?m)^# (\[\[|[a-z-]+ +=)`).ReplaceAllString(string(text), "$1"))
	const want = "guard=observe on-preempt=checkpoint stall-timeout=1h stall-factor=5 " +
		"report-to=/shared/xbatch-reports --mail-type=REQUEUE"
	got := outcome(p, Request{Given: given("partition", "scavenger")})
	if got != want {
		t.Errorf("got %q", got)
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range mutate.Seeds(
		"[[rule]]\nmatch = { partition = 'a*', script = 'b+' }\nset.on-oom = 'warn'",
		"[[rule]]\nset = { filters = ['a', [1]] }",
		"rule = [{}, 1]",
		"[rule.set.a.b]\nc = 1979-05-27",
		"\ufeff= \"",
		"[[rule]]\nsrun = '-'",
	) {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := Parse(File{"p.toml", data})
		for _, fault := range ui.Faults(err) {
			if !regexp.MustCompile(`^p\.toml:\d+:\d+: `).MatchString(fault.Error()) {
				t.Fatalf("%q has no position", fault)
			}
		}
		outcome(p, Request{})
	})
}

func TestTheSizeOfAnExpression(t *testing.T) {
	for text, want := range map[string]int{
		`mdrun`: 5, `x{50}`: 50, `(?:ab{10}){2,30}`: 330, `x{7,}`: 7, `[a-z0-9]{3}`: 6, `^a.+`: 4,
	} {
		var budget expressionBudget
		if _, err := budget.compile(text); err != nil || budget.spent != want {
			t.Errorf("%s counts as %d, want %d: %v", text, budget.spent, want, err)
		}
	}
}

func FuzzSearch(f *testing.F) {
	for _, seed := range mutate.Seeds(`a(b|c+)\bd?`, `(?i)é|\x{fffd}`) {
		f.Add(seed, []byte("xacc d\xff"))
	}
	f.Fuzz(func(t *testing.T, pattern string, script []byte) {
		e, err := new(expressionBudget).compile(pattern)
		if err == nil && e.isIn(script) != e.compiled.Match(script) {
			t.Fatalf("%q on %q", pattern, script)
		}
	})
}

func TestALaterRecipeWins(t *testing.T) {
	own := parse(t, "[[program]]\nname = 'gromacs'\nprocess = []\n[[rule]]\n"+
		"[[program]]\nname = 'Ours'\nprocess = 'vasp_std'\nsignal = 'usr2'")
	all := slices.Concat(BuiltIn().Programs, own.Programs)
	for command, want := range map[string]string{
		"gmx mdrun":                              "",
		"vasp_std":                               "Ours",
		"vasp_gam":                               "VASP",
		"python3 run.py --enable_jit_checkpoint": "Hugging Face Trainer",
	} {
		got, _ := all.Find(func(ps shell.Patterns) bool { return ps.Match(command) })
		if got.Name != want {
			t.Errorf("%s: got %q", command, got.Name)
		}
	}
}

func given(pairs ...string) (flags options.Flags) {
	for pair := range slices.Chunk(pairs, 2) {
		flags = append(flags, options.Flag{Name: pair[0], Value: pair[1], HasValue: true})
	}
	return flags
}

// cluster counts its look-ups.
type cluster struct{ queries *int }

func (c cluster) answer(text string) string     { *c.queries++; return text }
func (c cluster) Cluster() string               { return c.answer("east") }
func (c cluster) Partition(string) string       { return c.answer("main") }
func (c cluster) Account(cluster string) string { return c.answer("physics" + cluster) }
func (c cluster) TimeLimit(_, _ string) string  { return c.answer("UNLIMITED") }
func (c cluster) Groups() []string              { return []string{"users", c.answer("staff")} }

func (c cluster) QOS(_, account, partition string) string { return c.answer(account + "-" + partition) }

func TestRulesSeeWhatSlurmWill(t *testing.T) {
	const first = "[[rule]]\nmatch.job-name = 'moved'\nsbatch = '-p gpu'\n[[rule]]\nset.on-oom = 'warn'\nmatch = "
	for _, c := range []struct {
		match   string
		request Request
		want    bool
		lookUps int
	}{
		{`{ account = "phys*" }`, Request{}, true, 1},
		{`{ account = "phys*" }`, Request{Given: given("account", "ml")}, false, 0},
		{`{ account = "physics", user = "al" }`, Request{User: "bo"}, false, 0},
		{`{ account = "*" }`, Request{}, true, 0},
		{`{ account = "physics" }`, Request{Given: given("clusters", "west")}, false, 1},
		{`{ account = "physicswest" }`, Request{Given: given("clusters", "west")}, true, 1},
		{`{ account = "physics*" }`, Request{Given: given("clusters", "east,west")}, false, 0},
		{`{ qos = "physics-gpu" }`, Request{JobName: "moved"}, true, 2},
		{`{ partition = "gpu" }`, Request{JobName: "moved"}, true, 0},
		{`{ partition = "gpu" }`, Request{JobName: "moved", Given: given("partition", "main")}, false, 0},
		{`{ partition = "main", cluster = "east", group = "staff" }`, Request{}, true, 3},
		{`{ reservation = "course*" }`, Request{Given: given("reservation", "course7")}, true, 0},
		{`{ gpus = ">= 8" }`, Request{Given: given("nodes", "2-4", "gres", "gpu:a100:4,tmp:9")}, true, 0},
		{`{ gpus = 6 }`, Request{Given: given("ntasks", "6", "gpus-per-task", "1")}, true, 0},
		{`{ gpus = 1 }`, Request{Given: given("gres", "gpu")}, true, 0},
		{`{ gpus = ">0" }`, Request{}, false, 0},
		{`{ nodes = [1, ">2, <5"] }`, Request{Given: given("ntasks", "9", "ntasks-per-node", "4")}, true, 0},
		{`{ nodes = [1, ">2, <5"] }`, Request{Given: given("nodes", "5")}, false, 0},
		{`{ time = "<= 2h" }`, Request{Given: given("time", "120")}, true, 0},
		{`{ time = "> 7d" }`, Request{}, true, 2},
	} {
		queries := 0
		c.request.Defaults = cluster{&queries}
		got := strings.Contains(outcome(parse(t, first+c.match), c.request), "warn")
		if got != c.want || queries != c.lookUps {
			t.Errorf("%s on %+v: got %v after %d look-ups", c.match, c.request, got, queries)
		}
	}
}

func TestTheBuiltInRulesLookNothingUp(t *testing.T) {
	queries := 0
	BuiltIn().Apply(Request{Defaults: cluster{&queries}})
	if queries != 0 {
		t.Errorf("%d look-ups", queries)
	}
}
