// Package commands tests the installed commands where they need no Slurm.
package commands

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"xbatch/tests/strict"
)

func TestCommands(t *testing.T) {
	prefix := t.TempDir()
	if out, err := exec.Command("../../install.sh", "--prefix", prefix).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	top, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	setup := func(env *testscript.Env) error {
		env.Setenv("PATH", prefix+"/bin:"+top+"/examples:"+top+"/tests/cluster/programs:/usr/bin:/bin")
		env.Setenv("HOME", env.WorkDir)
		env.Setenv("PREFIX", prefix)
		env.Setenv("TOP", top)
		// No real Slurm may be reached from here.
		env.Setenv("XBATCH_SBATCH", "/bin/false")
		env.Setenv("XBATCH_SRUN", "/bin/false")
		return nil
	}
	cmds := map[string]func(*testscript.TestScript, bool, []string){"sh": strict.Sh}
	testscript.Run(t, testscript.Params{Dir: ".", RequireExplicitExec: true, Cmds: cmds, Setup: setup})
}
