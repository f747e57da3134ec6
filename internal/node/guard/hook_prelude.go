package guard

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/record/news"
	"xbatch/templates"
)

// preludeCode runs the site's lines, and leaves their environment in a file however they end, even if
// they take the EXIT trap for themselves. A subshell writes nothing, since it may outlive the file. This
// bash imports functions, so that the lines can call module.
const preludeCode = `_xb_file=$2
_xb_keep() { [[ $BASHPID != $$ ]] || /usr/bin/env -0 >|"$_xb_file"; }
[[ -o posix ]] || exit() { set -- "${1-$?}"; _xb_keep; builtin exit "$1"; }
trap _xb_keep EXIT ERR
eval "set --; $1"
exit`

const preludeTime = 10 * time.Minute

// preludeHook gives the script what the prelude has exported. One that fails costs the job nothing.
type preludeHook struct{ tools }

func (h preludeHook) beforeScript(p *preparation) {
	if p.OnlyChecks {
		return
	}
	text, err := h.run(p.env)
	if err != nil {
		failure, _ := errors.AsType[linux.Failure](err)
		h.journal.write(news.PreludeFailed{Code: failure.Code, Err: err})
	}
	if len(text) == 0 {
		return
	}
	own := []string{"_", "SHLVL", "PWD", "OLDPWD"} // bash sets these for itself
	exported := job.Env(strings.Split(strings.TrimSuffix(string(text), "\x00"), "\x00"))
	p.env = append(exported.Without(own...), p.env.Only(own...)...)
}

// run keeps the file in memory, since /tmp may be full.
func (h preludeHook) run(env job.Env) ([]byte, error) {
	fd, err := unix.MemfdCreate("environment", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, fmt.Errorf("cannot be started: %w", err)
	}
	path := fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), fd)
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	// Where it takes itself to be started by sshd, bash would read the user's .bashrc.
	argv := []string{templates.Bash, "--norc", "-c", preludeCode, "prelude", h.plan.Prelude, path}
	err = h.commands.run(linux.Command{Argv: argv, Env: env, Limit: preludeTime, InJob: true})
	text, _ := io.ReadAll(file) // memory does not fail
	return text, err
}
