package outline

import (
	"os/exec"
	"strings"
	"testing"

	"xbatch/internal/dev/mutate"
	"xbatch/internal/plan"
)

func read(t testing.TB, text string) plan.Script {
	builtIn, err := plan.FromChanges(nil)
	if err != nil {
		t.Fatal(err)
	}
	return Read([]byte("#!/bin/bash\n"+text+"\n"), builtIn.Scratch)
}

func TestWhichCommandsAreTested(t *testing.T) {
	for script, want := range map[string]bool{
		"prog":                                   false,
		"prog || other":                          true,
		"other || prog":                          false,
		"prog && other":                          false,
		"prog && other || third":                 true,
		"prog && { other; break; }":              true,
		"prog && exit 0":                         true,
		"prog | tee log || other":                true,
		"time prog || other":                     true,
		"! prog":                                 false,
		"prog & wait || other":                   false,
		"if ! prog; then :; fi":                  true,
		"if prog; other; then :; fi":             false,
		"if a; then :; elif prog; then :; fi":    true,
		"if a; then prog; fi":                    false,
		"until prog; do :; done":                 true,
		"while a; do prog; done || other":        false,
		"prog; status=$?":                        true,
		"prog\nlocal status=$?":                  true,
		"prog; if [[ $? = 137 ]]; then :; fi":    true,
		"prog; case $? in *) ;; esac":            true,
		"prog | a; echo ${PIPESTATUS[0]}":        true,
		"prog; other; echo $?":                   false,
		"prog; if other; then echo $?; fi":       false,
		"prog; f() { echo $?; }":                 false,
		"prog; trap 'echo $?' EXIT":              false,
		"(other; prog) || third":                 true,
		"(prog; touch done) || third":            false,
		"x=$(prog) || other":                     true,
		"other $(prog) || third":                 false,
		"f() { prog; }; g() { f; }; g || other":  true,
		"f() { prog; touch done; }; f || other":  false,
		"prog || other\nprog":                    true,
		"prog\nprog || other":                    false,
		"prog x || other; prog":                  false,
		"cat <<END\nprog || other\nEND\nprog":    false,
		"eval $x || other":                       true,
		"prog 2>err >out || other":               true,
		"for s in a b; do prog || continue;done": true,
	} {
		got := read(t, script).Tests("prog", 2)
		if got != want {
			t.Errorf("%q: got %v", script, got)
		}
	}
}

// The gate gives a command as bash prints it, and so does BASH_COMMAND.
func TestACommandIsKnownAsBashPrintsIt(t *testing.T) {
	for _, command := range []string{
		`true  a   "b c" 'd'`, "true a \\\n\tb",
		`2>/dev/null true a`, `true 2 >/dev/null`, `true a &>/dev/null`, `true a <<<b`,
		`A=1 B="$A" true`, `true $'\t' a`, `true "$(echo   a|cat)" b`, "true `echo a` b", `true 'a; b' c`, `true é ü`,
		"true " + strings.Repeat("word ", 100),
	} {
		const printNext = `trap 'printf %.234s "$BASH_COMMAND"; exit' DEBUG; `
		printed, err := exec.Command("bash", "-c", printNext+command).Output()
		if err != nil || !read(t, command+" || other").Tests(string(printed), 0) {
			t.Errorf("%q is printed as %q: %v", command, printed, err)
		}
	}
}

func TestWaits(t *testing.T) {
	for script, want := range map[string]plan.Script{
		"a &": {},
		"trap wait TERM; f() { wait; }; trap f 0": {},
		"a & b & wait":                               {AwaitsAll: true},
		"a & wait; monitor &":                        {},
		"monitor & m=$!; a & kill $m; wait":          {},
		"monitor & a & wait $!":                      {WaitsForOne: true},
		"a & p=$!; wait $p; wait \"$p\"":             {WaitsForOne: true, AwaitsAll: true},
		"m & m=$!; trap 'kill $m' 0; a & wait $!":    {WaitsForOne: true},
		"for p in $pids; do wait $p || x; done":      {TestsWait: true, AwaitsAll: true},
		"m & for s in a; do a & p=$!; done; wait $p": {WaitsForOne: true},
		"a & wait || x":                              {AwaitsAll: true},
	} {
		got := read(t, script)
		got.Tested, got.WaitLine = "", 0
		if got != want {
			t.Errorf("%q: got %+v", script, got)
		}
	}
}

func TestASubshellIsKnownAsBashPrintsIt(t *testing.T) {
	s := read(t, "(\n\t# one\n\tprog a\n\tother\n) || third\nwait\nwhile a; do wait; done")
	if !s.Tests("( prog a; other )", 0) || s.WaitLine != 7 {
		t.Errorf("got %+v", s)
	}
}

func TestCopiesFromScratch(t *testing.T) {
	for script, want := range map[string]bool{
		`cd "${TMPDIR}"; prog; cp out ~`:                    true,
		`d=$(mktemp -d); prog; srun /bin/mv $d/* .`:         true,
		`save() { rsync -a /tmp/x .; }; trap save 0; save`:  true,
		`save() { rsync -a /tmp/x .; }; trap save EXIT`:     false,
		`trap 'cp $TMPDIR/* .' EXIT`:                        false,
		`cd $TMPDIR; prog`:                                  false,
		"# not in /tmp\ncd /scratch/me; prog; cp a tmpfile": false,
	} {
		got := read(t, script).CopiesFromScratch
		if got != want {
			t.Errorf("%q: got %v", script, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range mutate.Seeds(
		"f() { a | b || c; }\nx=$(f) && break\ncase $? in *) (a; b) & wait $! ;; esac",
		"if a <<E\n$(b)\nE\nthen `c`; else time; fi; trap f 0; coproc d || e",
	) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		tested := read(t, text).Tested
		if strings.Trim(tested, "0123456789abcdef@ ") != "" {
			t.Errorf("the plan would hold %q", tested)
		}
	})
}
