package cluster

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// These scenarios call no command of Slurm's, and so need no lab.
func TestEveryCommandCounts(t *testing.T) {
	const (
		passes = "PASS"
		fails  = "unexpected outcome"
	)
	for _, c := range []struct{ scenario, want string }{
		{`sh 'true; true | true; x=$(true)'`, passes},
		{`sh 'if false; then false; fi'`, passes},
		{`sh 'x=$(false) || true; (false) || true; ! false'`, passes},
		{`! sh 'false'`, passes},
		{"until 'echo try >>tries; [ $(wc -l <tries) = 2 ]; true'\ngrep -count=2 try tries", passes},
		{"env WORD=set\nuntil 'echo $WORD >seen'\ngrep set seen", passes},

		{`sh 'true; false; true'`, fails},
		{`sh 'true | false | true'`, fails},
		{`sh 'for word in false true; do $word; done'`, fails},
		{`sh 'x=$(false; true)'`, fails},
		{`sh '[ -z "$(false)" ]'`, fails},
		{`sh '! true'`, fails},
		{`! sh 'true'`, fails},

		{`sh 'false && true; true'`, "before &&"},
		{`until '{ false; true; } && true'`, "before &&"},
		{`sh '! true; true'`, "put it last"},
		{`sh 'for word in true false; do ! $word; done'`, "put it last"},
		{`sh 'false & wait'`, "is lost"},
		{`! sh 'false; true'`, "takes one command"},
		{`! until true`, "cannot be negated"},
		{`await -count=two word file`, "invalid syntax"},
	} {
		out, err := playAlone(t, c.scenario)
		if !strings.Contains(out, c.want) || (err == nil) != (c.want == passes) {
			t.Errorf("%s: want %q, got %v\n%s", c.scenario, c.want, err, out)
		}
	}
}

func playAlone(t *testing.T, scenario string) (string, error) {
	home := t.TempDir()
	file := filepath.Join(home, "planted.txtar")
	if err := os.WriteFile(file, []byte(scenario+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(os.Args[0], "-test.run=TestScenarios", "-lab.inside="+file)
	cmd.Env = append(os.Environ(), "HOME="+home)
	out, err := cmd.CombinedOutput()
	return string(out), err
}
