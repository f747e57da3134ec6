package guard

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"xbatch/internal/linux"
	"xbatch/internal/shell"
)

// scriptName is what Slurm calls a job's script.
const scriptName = "slurm_script"

// workspace is where the user's script runs from. That is Slurm's own file, which no other job of the user
// cleans away, and which the guard rewrites. A preamble needs a directory of its own until it has run.
type workspace struct {
	dir         string
	interpreter []string
	text        []byte
	// keepsText is for a script that may run again, and isUsed means that it has begun to.
	keepsText, isUsed bool
	// preamble and origin are what it was made with.
	preamble []string
	origin   linux.Origin
	// spool is Slurm's file, or "" if that is not what has started the guard.
	spool string
	// hasPreamble means that our commands stand in place of the script's #! line, and hasSiteCode that
	// they read a file in dir.
	hasPreamble, hasSiteCode bool
	// handle is dir. Its lock keeps systemd-tmpfiles from clearing that.
	handle *os.File
	// begun and proceed are named pipes. Through them the preamble waits until $0 holds the user's bytes.
	begun, proceed *os.File
}

func (w *workspace) script() string   { return w.dir + "/" + scriptName }
func (w *workspace) original() string { return w.dir + "/original" }

// newWorkspace writes a copy of script that runs the preamble first, unless that is empty. generated is
// the file that holds script.
func newWorkspace(generated string, script []byte, preamble []string, origin linux.Origin) (*workspace, error) {
	interpreter := shell.Interpreter(script)
	if len(interpreter) == 0 {
		return nil, errors.New("the script names no interpreter")
	}
	if filepath.Base(generated) != scriptName || !filepath.IsAbs(generated) {
		generated = ""
	}
	var faults []error
	// Scripts empty $TMPDIR or copy it home, so that comes last.
	for _, parent := range []string{"/tmp", "/dev/shm", "/var/tmp", origin.Env.Get("TMPDIR")} {
		if !filepath.IsAbs(parent) {
			continue
		}
		dir, err := os.MkdirTemp(parent, ".xbatch-job.") // the dot hides it from `rm -rf /tmp/*`
		if err == nil {
			w := &workspace{dir: dir, interpreter: interpreter, text: script, spool: generated}
			w.preamble, w.origin = preamble, origin
			w.hasPreamble, w.hasSiteCode = len(preamble) > 0, len(preamble) > 0 && origin.SiteCode != ""
			err = w.fill(script, preamble, origin.SiteCode)
			if err == nil {
				return w, nil
			}
			w.remove()
		}
		faults = append(faults, err)
	}
	return nil, fmt.Errorf("no temporary directory takes a copy of the script: %w", faults[0])
}

func (w *workspace) fill(script []byte, preamble []string, siteCode string) (err error) {
	defer syscall.Umask(syscall.Umask(0o077))
	if err := os.Chmod(w.dir, 0o700); err != nil { // the job's umask may be anything
		return err
	}
	w.handle, err = os.Open(w.dir)
	if err != nil {
		return err
	}
	_ = syscall.Flock(int(w.handle.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) // the job runs without it too
	if !w.hasPreamble {
		return os.WriteFile(w.script(), script, 0o700)
	}
	w.begun, err = makePipe(w.dir + "/begun")
	if err != nil {
		return err
	}
	w.proceed, err = makePipe(w.dir + "/proceed")
	if err != nil {
		return err
	}
	// The shell goes on reading the file that it has opened. The pipes may be removed as soon as it has begun.
	wait := "{ echo >>" + shell.Quote(w.begun.Name()) + "; read _xb; } <" + shell.Quote(w.proceed.Name())
	commands := append([]string{wait, "unset _xb"}, preamble...)
	if siteCode != "" {
		site := w.dir + "/site"
		commands = append(commands, ". "+shell.Quote(site))
		err = os.WriteFile(site, []byte(siteCode), 0o600)
	}
	first := "{ " + strings.Join(commands, "; ") + "; } 2>/dev/null || :\n"
	_, rest, _ := bytes.Cut(script, []byte("\n"))
	return errors.Join(
		err,
		os.WriteFile(w.original(), script, 0o700),
		os.WriteFile(w.script(), append([]byte(first), rest...), 0o700),
	)
}

// makePipe opens both ends, so that the shell never waits for the other.
func makePipe(path string) (*os.File, error) {
	if err := unix.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

// enter returns the script's name. With a preamble that leads through the handle, so that it can go on to
// mean Slurm's file, in whose directory nothing can be made.
func (w *workspace) enter() string {
	through := fmt.Sprintf("/proc/%d/fd/%d/%s", os.Getpid(), w.handle.Fd(), scriptName)
	text := w.text
	w.isUsed = true
	if !w.keepsText {
		w.text = nil
	}
	if w.spool == "" || unix.Access(through, unix.R_OK) != nil || overwrite(w.spool, text) != nil {
		w.spool = ""
		return w.script()
	}
	if w.hasPreamble {
		return through
	}
	return w.spool
}

// overwrite never empties the file, since ext4 and XFS answer that by writing it to disk at once.
func overwrite(path string, text []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.Write(text)
	return errors.Join(err, f.Truncate(int64(len(text))), f.Close())
}

// leave gives the script's name its own bytes, once the preamble has begun, and gives up the directory.
func (w *workspace) leave() {
	if w.hasPreamble {
		_, _ = w.begun.Read(make([]byte, 1)) // whatever comes of it, the shell must go on
		defer w.proceed.WriteString("\n")    //nolint:errcheck // we hold its other end
	}
	if !w.switchToSpool() {
		_ = os.Rename(w.original(), w.script()) // without a preamble there is none
		return
	}
	if !w.hasSiteCode {
		w.remove()
	}
}

func (w *workspace) switchToSpool() bool {
	if w.spool == "" {
		return false
	}
	spool, err := os.Open(filepath.Dir(w.spool))
	if err != nil {
		return false
	}
	defer spool.Close()
	return unix.Dup3(int(spool.Fd()), int(w.handle.Fd()), unix.O_CLOEXEC) == nil
}

// again returns a fresh one for the same script, which may have changed or removed its own file.
func (w *workspace) again() (*workspace, error) {
	fresh, err := newWorkspace(w.spool, w.text, w.preamble, w.origin)
	if err != nil {
		return nil, err
	}
	fresh.keepsText = true
	w.remove()
	for _, file := range []*os.File{w.handle, w.begun, w.proceed} {
		file.Close()
	}
	return fresh, nil
}

func (w *workspace) remove() { _ = os.RemoveAll(w.dir) } // the job's end must not depend on it

// preamble returns the commands that run before a script, or none if its interpreter would not run
// them unseen.
func (b *batch) preamble(script []byte) []string {
	if !takesPreamble(shell.Language(script)) {
		return nil
	}
	// This follows the login files, which may have reset PATH.
	commands := []string{"PATH=" + shell.Quote(b.plan.Install.Shims()) + "${PATH:+:$PATH}", b.gate.Trap()}
	// The kernel would have named the process after the script, and `pkill bash` would spare it.
	if filepath.Base(shell.Interpreter(script)[0]) != "env" {
		commands = append(commands, "printf "+scriptName+" >/proc/self/comm")
	}
	return commands
}

func takesPreamble(name string, options []string) bool {
	for i, option := range options {
		switch {
		case i > 0 && strings.HasSuffix(options[i-1], "o") && option == "pipefail":
		case slices.Contains([]string{"--", "--login", "--posix", "--norc", "--noprofile"}, option):
		case !strings.HasPrefix(option, "-") || strings.Trim(option[1:], "elouxfpBEhCT") != "":
			return false
		}
	}
	return name == "bash" || name == "sh" || name == "dash"
}
