package guard

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"xbatch/internal/shell"
)

// workspace is the private directory from which the user's script runs.
type workspace struct {
	dir         string
	interpreter []string
	// loadsPrelude means that the script's first line loads the prelude, and gated that this has
	// the traps.
	loadsPrelude, gated bool
	raised              bool
}

func (w *workspace) script() string { return w.dir + "/slurm_script" }
func (w *workspace) flag() string   { return w.dir + "/gate" }

// prepare writes the workspace. Scripts empty $TMPDIR or copy it home, so that comes last.
func (b *batch) prepare(script []byte, generated string) (*workspace, error) {
	var faults []error
	for _, parent := range []string{"/tmp", "/dev/shm", "/var/tmp", b.origin.Env.Get("TMPDIR")} {
		if !filepath.IsAbs(parent) {
			continue
		}
		dir, err := os.MkdirTemp(parent, "xbatch-job.")
		if err == nil {
			w := &workspace{dir: dir, interpreter: shell.Interpreter(script)}
			if err = b.fill(w, script); err == nil {
				return w, nil
			}
			w.remove()
		}
		faults = append(faults, err)
	}
	return nil, fmt.Errorf("no temporary directory takes a copy of %s: %w", filepath.Base(generated), faults[0])
}

func (b *batch) fill(w *workspace, script []byte) error {
	if len(w.interpreter) == 0 {
		return errors.New("the script names no interpreter")
	}
	defer syscall.Umask(syscall.Umask(0o077))
	if err := os.Chmod(w.dir, 0o700); err != nil { // the job's umask may be anything
		return err
	}
	name, options := shell.Language(script)
	if w.loadsPrelude = takesPrelude(name, options); !w.loadsPrelude {
		return os.WriteFile(w.script(), script, 0o700)
	}
	// The shell goes on reading the file that it has opened, and $0 holds the user's bytes again
	// before their first command.
	original, prelude := w.dir+"/original", w.dir+"/prelude"
	first := fmt.Sprintf("{ command -p mv -f %s %s; . %s; } 2>/dev/null || :\n", shell.Quote(original), shell.Quote(w.script()), shell.Quote(prelude))
	_, rest, _ := bytes.Cut(script, []byte("\n"))
	return errors.Join(
		os.WriteFile(original, script, 0o700),
		os.WriteFile(w.script(), append([]byte(first), rest...), 0o700),
		os.WriteFile(prelude, []byte(b.prelude(w, name, script)), 0o600),
	)
}

// stillGated reports whether the prelude's trap has not had to give way to the script.
func (w *workspace) stillGated() bool {
	_, err := os.Lstat(w.flag() + ".off")
	return w.gated && err != nil
}

// raise makes the prelude ask before each command, or stop asking.
func (w *workspace) raise(up bool) {
	if up == w.raised {
		return
	}
	// A link takes no room on a full file system. If the script has removed the directory, it is
	// stopped by the teardown instead.
	if w.raised = up; !up {
		_ = os.Remove(w.flag())
	} else if os.Link(w.dir+"/prelude", w.flag()) != nil {
		_ = os.WriteFile(w.flag(), nil, 0o600)
	}
}

func (w *workspace) remove() { _ = os.RemoveAll(w.dir) } // the job's end must not depend on it
