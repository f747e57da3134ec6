package procfs

import (
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Descriptor is one that a process has open.
type Descriptor struct {
	PID, Number int
	// Target is a path, or such as "pipe:[123]". It is "" if the descriptor is closed or hidden.
	Target string
}

// DescriptorOf reads one descriptor. That touches no file system.
func DescriptorOf(pid, number int) Descriptor {
	d := Descriptor{PID: pid, Number: number}
	d.Target, _ = os.Readlink(d.Path())
	return d
}

// Descriptors lists those of a process, up to a bound.
func Descriptors(pid int) (all []Descriptor) {
	names, _ := list(file(pid, "fd")) // it may have ended
	for _, number := range numbers(names[:min(len(names), maxFiles)]) {
		all = append(all, DescriptorOf(pid, number))
	}
	return all
}

// Path opens the same file or pipe again.
func (d Descriptor) Path() string { return file(d.PID, "fd/"+strconv.Itoa(d.Number)) }

// IsFile reports whether it leads to a file that could hold a result.
func (d Descriptor) IsFile() bool { return isOrdinary(d.Target) }

// isOrdinary reports whether a path is one of a file that is neither a device nor the kernel's.
func isOrdinary(path string) bool {
	top, _, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	isDevice := top == "dev" && !strings.HasPrefix(path, "/dev/shm/")
	return strings.HasPrefix(path, "/") && top != "proc" && top != "sys" && !isDevice
}

// IsFIFO reports whether it leads to a named pipe. That goes by what the kernel has at hand.
func (d Descriptor) IsFIFO() bool {
	if !d.IsFile() {
		return false
	}
	var info unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, d.Path(), unix.AT_STATX_DONT_SYNC, unix.STATX_TYPE, &info)
	return err == nil && info.Mode&unix.S_IFMT == unix.S_IFIFO
}

func (d Descriptor) info() string { return read(d.PID, "fdinfo/"+strconv.Itoa(d.Number)) }

func (d Descriptor) flags() uint64 {
	_, rest, _ := strings.Cut(d.info(), "flags:\t")
	digits, _, _ := strings.Cut(rest, "\n")
	flags, _ := strconv.ParseUint(digits, 8, 64) // one that is gone writes nothing
	return flags
}

// Writes reports whether it is open for writing.
func (d Descriptor) Writes() bool { return d.flags()&syscall.O_ACCMODE != syscall.O_RDONLY }

// Overwrites reports whether it is a file that was opened as a shell's > does, unlike >> and <>.
func (d Descriptor) Overwrites() bool {
	return d.IsFile() && d.flags()&(syscall.O_ACCMODE|syscall.O_APPEND) == syscall.O_WRONLY
}

// IsLog reports whether it leads where this process's own output does.
func (d Descriptor) IsLog() bool {
	return d.Target == DescriptorOf(os.Getpid(), 1).Target || d.Target == DescriptorOf(os.Getpid(), 2).Target
}
