package store

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"xbatch/internal/linux"
	"xbatch/internal/record"
)

// Sink takes a site's copies of events.
type Sink func(record.Event) error

// SyslogSocket is where the system's log takes messages.
const SyslogSocket = "/dev/log"

// Syslog sends each event to a socket, and drops it rather than wait.
func Syslog(socket string) Sink {
	return func(e record.Event) error {
		line, err := json.Marshal(e)
		if err != nil {
			return err
		}
		fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_DGRAM|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
		if err != nil {
			return err
		}
		defer syscall.Close(fd)
		const userInfo = "<14>"
		return syscall.Sendto(fd, append([]byte(userInfo+"xbatch: "), line...), 0, &syscall.SockaddrUnix{Name: socket})
	}
}

// DropBox appends each event to a file in dir, which all may write to and none may list. secret keeps
// another user from making that file first.
func DropBox(dir, secret string) Sink {
	return func(e record.Event) error {
		line, err := json.Marshal(e)
		box, statErr := os.Stat(dir)
		if err := cmp.Or(err, statErr); err != nil {
			return err
		}
		mode := fs.FileMode(0o600)
		if box.Mode()&fs.ModeSetgid != 0 { // the file then has the site's group, and not the user's
			mode = 0o640
		}
		path := filepath.Join(dir, e.Job+"."+secret+suffix)
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, mode)
		if err != nil {
			return err
		}
		defer file.Close()
		info, err := file.Stat()
		if err != nil || !info.Mode().IsRegular() || linux.Owner(info) != os.Geteuid() {
			return cmp.Or(err, fs.ErrPermission)
		}
		_ = file.Chmod(mode)                               // whatever the job's umask; the line matters more
		_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) // as for a record
		_, err = file.Write(append(line, '\n'))
		return err
	}
}
