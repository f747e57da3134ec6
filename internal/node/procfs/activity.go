package procfs

import (
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"

	"xbatch/internal/node/proctree"
)

// maxFiles is how many descriptors of one process are read.
const maxFiles = 1024

// Activity returns a number that changes when any of pids or their descendants writes, or reads on
// in a file, mapped or not. CPU time counts for nothing, since MPI spins while it waits. No file
// system is touched.
//
// Where the kernel's counters cannot tell a file from a pipe, the process counts as active.
// The branches of monitors are left out.
func Activity(pids []int, monitors ...*proctree.Process) uint64 {
	var tops []int
	for _, p := range monitors {
		tops = append(tops, p.PID)
	}
	a := activity{places: map[string]bool{}}
	a.skips = func(d Descriptor) bool { return len(monitors) > 0 && d.IsLog() }
	for p := range walkExcept(pids, tops) {
		a.add(p)
	}
	return a.sum()
}

// ActivityOf is Activity for one process.
func ActivityOf(p *proctree.Process) uint64 {
	a := activity{places: map[string]bool{}, skips: Descriptor.Writes}
	a.add(StateOf(p.PID))
	return a.sum()
}

// activity adds up the counters of processes, and how far they have got in their files.
type activity struct {
	written, dirtied, consumed, unseen uint64
	places                             map[string]bool
	// skips chooses the descriptors whose offset may have been moved by another who has inherited them.
	skips func(Descriptor) bool
}

func (a *activity) add(p State) {
	if p.Name == "xguard" {
		return
	}
	counters := read(p.PID, "io") // these include its children that have ended
	if counters == "" {           // it is not dumpable, so any work may be output
		a.unseen += p.Ticks
		return
	}
	a.written += output(counters)
	a.dirtied += number(counters, "write_bytes:")
	a.consumed += input(counters)
	for _, chatter := range heartbeatCounters(p.PID) {
		a.written -= output(chatter)
		a.consumed -= input(chatter)
	}
	a.addPlaces(p.PID)
	a.places[mappedProgress(p.PID)] = true
}

func (a *activity) addPlaces(pid int) {
	for _, d := range Descriptors(pid) {
		if !d.IsFile() || a.skips(d) {
			continue
		}
		offset := number(d.info(), "pos:")
		if offset > 0 {
			a.places[fmt.Sprint(d.Target, " ", offset)] = true
		}
	}
}

func (a *activity) sum() (sum uint64) {
	delete(a.places, "")
	for place := range a.places {
		sum += hash(place)
	}
	// What reads only /proc, or the same small file again, takes long to reach a megabyte.
	return sum + hash(fmt.Sprint(a.written, a.dirtied, a.consumed>>20, a.unseen))
}

// output leaves out writes of eight bytes, with which event loops wake each other.
func output(counters string) uint64 { return number(counters, "wchar:") - 8*number(counters, "syscw:") }

func input(counters string) uint64 {
	return number(counters, "rchar:") + number(counters, "read_bytes:")
}

// heartbeatThread serves PyTorch's store, which torchrun and NCCL poll even while all ranks hang. It
// answers with write, which the kernel counts as it does output.
const heartbeatThread = "pt_tcpstore_uv\n"

// heartbeatCounters returns those of each such thread of a process.
func heartbeatCounters(pid int) (all []string) {
	threads, _ := list(file(pid, "task")) // it may have ended
	for _, thread := range threads {
		if len(threads) > 1 && read(pid, "task/"+thread+"/comm") == heartbeatThread {
			all = append(all, read(pid, "task/"+thread+"/io"))
		}
	}
	return all
}

// number reads the value after a label that starts a line, or gives 0.
func number(text, label string) uint64 {
	_, rest, _ := strings.Cut("\n"+text, "\n"+label)
	line, _, _ := strings.Cut(rest, "\n")
	n, _ := strconv.ParseUint(strings.Trim(line, " \tkB"), 10, 64)
	return n
}

func hash(text string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text)) // it cannot fail
	return h.Sum64()
}
