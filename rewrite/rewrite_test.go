package rewrite

import (
	"bytes"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/slurm/options"
)

var pieces = []string{
	"\n", "\n", " ", "#", "#SBATCH -n2\n", "#PBS -N a\n", "'", `"`, `\`, "$(touch x)", "`",
	"\xff", "\r", "é", "\t", "word", ":", "-", "--",
	lastLine, "\n" + lastLine, planPrefix + "guard=off\n", opening, "EOF\n",
}

func random(r *rand.Rand, most int) string {
	var text strings.Builder
	for range r.IntN(most) {
		text.WriteString(pieces[r.IntN(len(pieces))])
	}
	return text.String()
}

func noEnv(string) (string, bool) { return "", false }

// generate returns nil for a submission that sbatch would refuse.
func generate(args []string, script string, p plan.Plan) (options.Line, plan.Plan, []byte) {
	scanner := options.Scanner{Command: options.Sbatch}
	line, scanErr := scanner.ScanLine(args)
	request, err := Read(scanner, line, []byte(script), noEnv)
	if scanErr != nil || err != nil {
		return line, p, nil
	}
	flags, p := Inject(request, p, nil)
	return line, p, Script(request, p, flags)
}

func TestAnyScriptAndArgumentsSurvive(t *testing.T) {
	r, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 5000 {
		script := "#!/bin/sh " + random(r, 30)
		args := []string{"-J", "x" + random(r, 4), "job.sh", random(r, 4), random(r, 4)}
		p := plan.Plan{Settings: settings.Default(), Install: plan.Install{GuardDir: random(r, 4)}}
		p.CheckpointCommand = random(r, 6)
		line, p, generated := generate(args, script, p)
		if generated == nil {
			continue
		}
		accepted++
		gotPlan, gotScript, err := Open(generated)
		if err != nil || string(gotScript) != script || !reflect.DeepEqual(gotPlan, p) {
			t.Fatalf("%q with %+v came back as %q with %+v, %v", script, p, gotScript, gotPlan, err)
		}
		got := Args(line, nil, "job.sh")
		if !slices.Equal(got, args) {
			t.Fatalf("%q became %q", args, got)
		}
		_, _, again := generate(args, script, p)
		if !bytes.Equal(again, generated) || !IsGenerated(generated) || check(generated) != nil {
			t.Fatalf("%q gives %q", script, generated)
		}
	}
	if accepted < 2000 {
		t.Errorf("only %d cases were tried", accepted)
	}
}

// Without a guard, real bash must hand the same bytes to the script's interpreter.
func TestLauncherWithoutGuard(t *testing.T) {
	r, dir := rand.New(rand.NewPCG(3, 4)), t.TempDir()
	interpreter := filepath.Join(dir, "show")
	const show = "#!/bin/sh\ncat \"$1\"; rm -r \"${1%/*}\"; shift; printf '<%s>' \"$@\"\n"
	if err := os.WriteFile(interpreter, []byte(show), 0o700); err != nil {
		t.Fatal(err)
	}
	for range 60 {
		script, argument := "#!"+interpreter+"\n"+random(r, 30), random(r, 6)
		p := plan.Plan{Settings: settings.Default(), Install: plan.Install{GuardDir: "/missing/" + random(r, 4)}}
		_, _, generated := generate([]string{"job.sh"}, script, p)
		if generated == nil {
			continue
		}
		if err := os.WriteFile(dir+"/generated", generated, 0o600); err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command("bash", "-p", "generated", argument, "")
		cmd.Dir = dir
		out, err := cmd.Output()
		if err != nil || string(out) != script+"<"+argument+"><>" {
			t.Fatalf("%q with %q gave %q, %v", script, argument, out, err)
		}
	}
}

// Such a script must go to sbatch as it is, since it names its own guard.
func TestTheFirstReleasesScriptIsKnownAsGenerated(t *testing.T) {
	generated, err := os.ReadFile("testdata/format-1.txt")
	if err != nil || !IsGenerated(generated) {
		t.Errorf("it is not: %v", err)
	}
}

func TestAVariableMayNameAContainer(t *testing.T) {
	for variable, want := range map[string]bool{
		"PYXIS_CONTAINER_IMAGE=ubuntu":                                 true,
		"SLURM_SPANK__SLURM_SPANK_OPTION_pyxis_container_image=ubuntu": true,
		"_SLURM_SPANK_OPTION_shifter_image=ubuntu":                     true,

		"PYXIS_CONTAINER_IMAGE=": false,
		"MY_IMAGE=cat.png":       false,
		"SLURM_SPANK_X11=all":    false,
	} {
		if NamesContainer([]string{variable}) != want {
			t.Errorf("%s: want %v", variable, want)
		}
	}
}
