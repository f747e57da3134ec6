package procfs

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// lockOnFault is MLOCK_ONFAULT, which reads nothing in and so adds nothing to the job's use.
const lockOnFault = 1

// PinCode keeps the pages of this program in memory once they have been used. A job at its limit has them
// dropped otherwise, and a guard that reads one back just as a victim dies is chosen as the next.
func PinCode() {
	for line := range strings.Lines(read(os.Getpid(), "maps")) {
		if start, end := fileMapping(line); start < end {
			_, _, _ = unix.Syscall(unix.SYS_MLOCK2, start, end-start, lockOnFault) // ulimit -l may forbid it
		}
	}
}

// fileMapping gives the addresses in a line of /proc/PID/maps, or none if no file is behind them.
func fileMapping(line string) (start, end uintptr) {
	if !strings.Contains(line, " /") {
		return 0, 0
	}
	span, _, _ := strings.Cut(line, " ")
	first, last, _ := strings.Cut(span, "-")
	return address(first), address(last)
}

func address(hex string) uintptr {
	n, _ := strconv.ParseUint(hex, 16, 64) // the kernel has written it
	return uintptr(n)
}
