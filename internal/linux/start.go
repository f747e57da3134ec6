package linux

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"xbatch/internal/job"
)

// Search finds the file that Slurm would take for name: in dirs, if the name starts with neither
// a dot nor a slash. It makes no difference whether that file can be run.
func Search(name, cwd string, dirs ...string) string {
	switch {
	case strings.HasPrefix(name, "/"):
		return name
	case strings.HasPrefix(name, "."):
		return cwd + "/" + name
	}
	for _, dir := range dirs {
		if dir == "" {
			continue
		}
		if !filepath.IsAbs(dir) {
			dir = cwd + "/" + dir
		}
		info, err := os.Stat(dir + "/" + name)
		if err == nil && !info.IsDir() {
			return dir + "/" + name
		}
	}
	return name
}

// Wait waits for one child. If that cannot be done, it counts as failed.
func Wait(pid int) job.Status {
	var w syscall.WaitStatus
	for {
		_, err := syscall.Wait4(pid, &w, 0, nil)
		switch {
		case err == nil:
			return StatusOf(w)
		case !errors.Is(err, syscall.EINTR):
			return job.Status{Code: 1}
		}
	}
}

// Relay passes signals on to a child until stop is called, which returns those that have come.
// The child gets the shared ones by itself.
func Relay(pid int, signals <-chan os.Signal, shared job.SignalSet) (stop func() job.SignalSet) {
	passed := make(chan job.SignalSet)
	go func() {
		for set := job.SignalSet(0); ; {
			select {
			case sig := <-signals:
				if !shared.Has(sig.(syscall.Signal)) {
					Send(pid, sig.(syscall.Signal))
				}
				set |= job.SetOf(sig.(syscall.Signal))
			case passed <- set:
				return
			}
		}
	}()
	return func() job.SignalSet { return <-passed }
}

// HasTerminal reports whether this process has a controlling terminal.
func HasTerminal() bool {
	fd, err := syscall.Open("/dev/tty", syscall.O_RDONLY|syscall.O_CLOEXEC|syscall.O_NONBLOCK, 0)
	if err == nil {
		syscall.Close(fd)
	}
	return err == nil
}

// Send signals a process, or with a negative pid a group. It is no fault that it has ended.
func Send(pid int, sig syscall.Signal) { _ = syscall.Kill(pid, sig) }

// WriteAll drops what cannot be written. A full or closed log must not harm the job.
func WriteAll(fd int, data []byte) {
	for len(data) > 0 {
		n, err := syscall.Write(fd, data)
		if err != nil && !errors.Is(err, syscall.EINTR) {
			return
		}
		data = data[max(n, 0):]
	}
}
