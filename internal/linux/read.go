package linux

import (
	"errors"
	"io/fs"
	"slices"
	"syscall"
)

// ReadKernel reads a file of /proc or /sys. os.ReadFile would make three times the system calls,
// to offer it to the poller.
func ReadKernel(path string) ([]byte, error) {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer syscall.Close(fd)
	for text := make([]byte, 0, 512); ; {
		text = slices.Grow(text, 1)
		n, err := syscall.Read(fd, text[len(text):cap(text)])
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return text, &fs.PathError{Op: "read", Path: path, Err: err}
		case n == 0:
			return text, nil
		default:
			text = text[:len(text)+n]
		}
	}
}
