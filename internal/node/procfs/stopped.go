package procfs

import (
	"strings"

	"xbatch/internal/linux"
)

// Stopped returns those among pids and their descendants that somebody has paused. Where Slurm has
// cgroups it carries out scancel --signal=STOP with the freezer, which does not show in a process's state.
func Stopped(pids []int) map[int]bool {
	stopped := map[int]bool{}
	frozen := map[string]bool{}
	for p := range Walk(pids) {
		path := freezerFile(read(p.PID, "cgroup"))
		if _, known := frozen[path]; !known {
			state, _ := linux.ReadKernel(path) // without a freezer nothing is frozen
			frozen[path] = isFrozen(string(state))
		}
		if p.Code == 'T' || p.Code == 't' || frozen[path] {
			stopped[p.PID] = true
		}
	}
	return stopped
}

// freezerFile names the file that says whether a process with that /proc/PID/cgroup is frozen, or is "".
func freezerFile(membership string) string {
	dir, v2 := cgroupDir(membership, "freezer")
	switch {
	case dir == "":
		return ""
	case v2:
		return dir + "/cgroup.events"
	default:
		return dir + "/freezer.state"
	}
}

// isFrozen reads that file. A cgroup stays FREEZING while one of its processes cannot be interrupted.
func isFrozen(state string) bool {
	return strings.HasPrefix(state, "FROZEN") || strings.HasPrefix(state, "FREEZING") || number(state, "frozen ") == 1
}
