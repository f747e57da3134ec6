package procfs

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"strings"
)

// mappedProgress returns text that changes as a process works its way through files that it has mapped,
// which no I/O counter shows if they are cached or live in memory. It is "" if there is no such file.
//
// Each page that it touches for the first time becomes resident. An MPI rank that spins on its shared
// memory touches the same pages again. Page faults would not do, since NUMA balancing causes them too.
func mappedProgress(pid int) string {
	windows := unlessStuck(pid, func() string {
		maps, err := os.Open(file(pid, "maps"))
		if err != nil {
			return ""
		}
		defer maps.Close()
		return dataWindows(maps)
	})
	if windows == "" { // the pages of its code would make each new `sleep` of a waiting loop look like work
		return ""
	}
	status := read(pid, "status")
	return fmt.Sprint(windows, " ", number(status, "RssFile:")+number(status, "RssShmem:"))
}

// dataWindows sums up which parts of which data files /proc/PID/maps lists, or gives "" for none.
func dataWindows(maps io.Reader) string {
	windows := map[string]uint64{}
	code := map[string]bool{}
	for lines := bufio.NewScanner(maps); lines.Scan(); {
		// A line has the addresses, the permissions, the offset, the device, the inode and the path.
		fields := strings.SplitN(lines.Text(), " ", 6)
		if len(fields) < 6 {
			continue
		}
		permissions, offset, path := fields[1], fields[2], strings.TrimSpace(fields[5])
		if strings.Contains(permissions, "x") {
			code[path] = true
		}
		isSystems := strings.HasPrefix(path, "/usr/") || strings.HasPrefix(path, "/etc/") // locales and caches
		if isOrdinary(path) && !isSystems {
			windows[path] += hash(path + " " + offset)
		}
	}
	var sum uint64
	for path, window := range windows {
		if !code[path] {
			sum += window
		}
	}
	if sum == 0 {
		return ""
	}
	return fmt.Sprint(sum)
}
