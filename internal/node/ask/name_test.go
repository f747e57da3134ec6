package ask

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"xbatch/internal/node/proctree"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
)

type files map[string]string

// run is a program with its files. One that is called stdin is its standard input, which is otherwise a pipe.
type run struct {
	command string
	files   files
	env     []string
}

// stopFile returns the name of the run's stop file, or "error: " and why it has none.
func (r run) stopFile(t *testing.T, recipe settings.Recipe) string {
	t.Helper()
	standIn := exec.Command("/bin/sh", "-c", "echo; kill -STOP $$")
	standIn.Dir = t.TempDir()
	standIn.Env = append([]string{}, r.env...)
	standIn.Stdin = &bytes.Buffer{}
	for name, text := range r.files {
		if err := os.WriteFile(filepath.Join(standIn.Dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	stdin, err := os.Open(filepath.Join(standIn.Dir, "stdin"))
	if err == nil {
		defer stdin.Close()
		standIn.Stdin = stdin
	}
	startAndAwaitExec(t, standIn)
	process := &proctree.Process{ID: proctree.ID{PID: standIn.Process.Pid}, Argv: strings.Fields(r.command)}
	name, err := nameFor(process, recipe)
	if err != nil {
		return "error: " + err.Error()
	}
	return name
}

// startAndAwaitExec waits for an echo, since a process has no environment yet when Start returns.
func startAndAwaitExec(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	output, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill() // it cannot have ended
		_ = cmd.Wait()         // that reports the KILL
	})
	if _, err := output.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
}

func (r run) builtInRecipe(t *testing.T) settings.Recipe {
	t.Helper()
	builtIn, err := plan.FromChanges(nil)
	if err != nil {
		t.Fatal(err)
	}
	program := strings.Fields(r.command)[0]
	recipe, found := builtIn.Programs.Find(func(process shell.Patterns) bool { return process.Match(program) })
	if !found {
		t.Fatalf("%s has no recipe", program)
	}
	return recipe
}

func pw(control string) run {
	return run{command: "pw.x -in in", files: files{"in": "&control\n" + control + "\n/\n&system\n/\n"}}
}

func global(lines string) string { return "&GLOBAL\n" + lines + "\n&END GLOBAL\n" }

func cp2k(input string) run { return run{command: "cp2k.psmp -i in", files: files{"in": input}} }

func TestTheStopFilesOfBuiltInRecipes(t *testing.T) {
	const (
		changed = ", which the program may not take as it stands"
		silicon = "&control prefix='si' /"
		noInput = "error: none of the files that it has as an argument or as its standard input has &"
	)
	for _, c := range []struct {
		run  run
		want string
	}{
		{pw(""), "./pwscf.EXIT"},
		{pw("prefix='FeO_U=4.5'"), "./FeO_U=4.5.EXIT"},
		{pw("prefix='a,b!c#d' ! prefix='old'"), "./a,b!c#d.EXIT"},
		{pw(`calculation='md', PREFIX = "si 2  ",outdir='/scratch/a'`), "/scratch/a/si 2.EXIT"},
		{pw("prefix='Bob''s'"), "./Bob's.EXIT"},
		{pw(`prefix='a\b'`), `./a\b.EXIT`},
		{pw("prefix =\n 'si'"), "./si.EXIT"},
		{pw("! prefix = 'old'\r\n prefix='new'\r"), "./new.EXIT"},
		{pw("title='prefix', dmft_prefix='x', outdir='prefix=y'"), "prefix=y/pwscf.EXIT"},
		{pw("prefix='a'\nprefix='a'"), "./a.EXIT"},
		{pw("prefix='a'\nprefix='b'"), `error: its input gives prefix as both "a" and "b"`},
		{pw("prefix=''"), "error: in:2: prefix has no value"},
		{pw("prefix=, nstep=5"), "error: in:2: prefix has no value"},
		{pw("prefix='s\ni'"), "error: in:2: prefix has a quote that does not end on its line"},
		{pw("prefix=' si'"), `error: in:2: prefix is " si"` + changed},
		{run{command: "pw.x -in in", files: files{"in": "\ufeff&CONTROL prefix='si'/ prefix='old'"}}, "./si.EXIT"},
		{run{command: "pw.x -nk 2", files: files{"stdin": silicon}}, "./si.EXIT"},
		{run{command: "pw.x -in in", files: files{"in": silicon}, env: []string{"ESPRESSO_TMPDIR=/t"}}, "/t/si.EXIT"},
		{run{command: "pw.x -nk 2"}, noInput + "control"},
		{run{command: "pw.x -in gone"}, noInput + "control"},
		{run{command: "pw.x -in in", files: files{"in": "<input><prefix>si</prefix>"}}, noInput + "control"},
		{run{command: "cp.x -in in", files: files{"in": "&control\n/"}}, "./cp.EXIT"},
		{run{command: "ph.x -in in", files: files{"in": "Bob's run\n&inputph prefix='si'\n/"}}, "si.EXIT"},
		{run{command: "ph.x -in in", files: files{"in": "prefix si, at G\n&inputph\n/"}}, "pwscf.EXIT"},

		{cp2k(global("RUN_TYPE MD")), "PROJECT.EXIT"},
		{cp2k(global("# PROJECT old\n project_name water#1")), "water.EXIT"},
		{cp2k(global(`PROJECT "water_T=300"`)), "water_T=300.EXIT"},
		{cp2k(global("PROJECT water_T=300")), "water_T=300.EXIT"},
		{cp2k(global("PROJECT\nRUN_TYPE MD")), "error: in:2: project* has no value"},
		{cp2k(global("PROJECT : out/water")), "out/water.EXIT"},
		{cp2k(global("&PRINT\n&END\nFFTW_WISDOM_FILE_NAME /etc/w\nPROJECT water")), "water.EXIT"},
		{cp2k("&SMEAGOL\nPROJECT_NAME leads\n&END\n" + global("PROJECT water")), "water.EXIT"},
		{cp2k(global("") + "&SMEAGOL\nPROJECT_NAME leads\n&END\n"), "PROJECT.EXIT"},
		{cp2k(global("@IF $MD\nRUN_TYPE MD\n@ENDIF\nPROJECT water\n@INCLUDE more")), "water.EXIT"},
		{cp2k(global("@IF $MD\nPROJECT water\n@ENDIF")), "error: in:3: project* depends on an @IF"},
		{cp2k("@IF $MD\n" + global("") + "@ENDIF"), "error: in:2: project* depends on an @IF"},
		{cp2k(global("@INCLUDE name")), "error: in:2: project* may be in the file of this @INCLUDE"},
		{cp2k("@INCLUDE global"), noInput + "global"},
		{cp2k(global("PROJECT ${NAME}")), `error: in:2: project* is "${NAME}"` + changed},
		{cp2k(global(`PROJECT "a b"`)), `error: in:2: project* is "a b"` + changed},
		{cp2k(global("PROJECT 'a'")), `error: in:2: project* is "a"` + changed},
		{cp2k(global("PROJECT \\\n a")), `error: in:2: project* is "\\"` + changed},
		{
			run{command: "cp2k -o md.out md.inp", files: files{
				"md.out": " GLOBAL| Project name    old\n" + global("PROJECT old"),
				"md.inp": global("PROJECT md"),
			}},
			"md.EXIT",
		},
	} {
		got := c.run.stopFile(t, c.run.builtInRecipe(t))
		if got != c.want {
			t.Errorf("%s with %q:\n got %s\nwant %s", c.run.command, c.run.files, got, c.want)
		}
	}
}

func TestTheStopFileOfAKeyWithoutASection(t *testing.T) {
	recipe := settings.Recipe{File: "{name*:run}.stop"}
	for _, c := range []struct {
		run  run
		want string
	}{
		{run{command: "solver a", files: files{"a": "steps 5"}}, "run.stop"},
		{run{command: "solver a", files: files{"a": "set NAME 'x y'"}}, "x y.stop"},
		{run{command: "solver --config=a", files: files{"a": "name: x"}}, "x.stop"},
		{run{command: "solver a", files: files{"a": "column = name\nsteps = 5"}}, "run.stop"},
		{run{command: "solver mesh a", files: files{"mesh": "\x00 name m", "a": "name x"}}, "x.stop"},
		{run{command: "solver --log=b a", files: files{"a": "name x", "b": "name is x"}}, "x.stop"},
		{
			run{command: "solver a b", files: files{"a": "name x", "b": "name y"}},
			`error: its input gives name* as both "x" and "y"`,
		},
		{
			run{command: "solver"},
			"error: it has no file as an argument or as its standard input, so name* is unknown",
		},
	} {
		got := c.run.stopFile(t, recipe)
		if got != c.want {
			t.Errorf("%s with %q:\n got %s\nwant %s", c.run.command, c.run.files, got, c.want)
		}
	}
}

func TestAFixedNameNeedsNoInput(t *testing.T) {
	got := (run{command: "vasp"}).stopFile(t, settings.Recipe{File: "STOPCAR"})
	if got != "STOPCAR" {
		t.Errorf("got %s", got)
	}
}

func TestAKeyMayBeQuotedInAUsersRecipe(t *testing.T) {
	for _, input := range []string{`{"name": "si", "steps": 3}`, "{\n  \"name\": \"si\"\n}", `"name" = "si"`} {
		r := run{command: "solver in", files: files{"in": input}}
		got := r.stopFile(t, settings.Recipe{File: "{name:run}.STOP"})
		if got != "si.STOP" {
			t.Errorf("%s: got %s", input, got)
		}
	}
}
