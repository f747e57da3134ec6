package procfs

import (
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"
)

// maxFiles is how many descriptors of one process are read.
const maxFiles = 1024

// Activity returns a number that changes when any of pids or their descendants writes, or reads on
// in a file, mapped or not. CPU time counts for nothing, since MPI spins while it waits. No file
// system is touched.
//
// Where the kernel's counters cannot tell a file from a pipe, the process counts as active.
func Activity(pids []int) uint64 {
	var written, dirtied, consumed, unseen, sum uint64
	places := map[string]bool{}
	for p := range Walk(pids) {
		if p.Name == "xguard" {
			continue
		}
		counters := read(p.PID, "io") // these include its children that have ended
		if counters == "" {           // it is not dumpable, so any work may be output
			unseen += p.Ticks
			continue
		}
		written += output(counters)
		dirtied += number(counters, "write_bytes:")
		consumed += input(counters)
		for _, chatter := range heartbeatCounters(p.PID) {
			written, consumed = written-output(chatter), consumed-input(chatter)
		}
		notePlaces(p.PID, places)
		places[mappedProgress(p.PID)] = true
	}
	delete(places, "")
	for place := range places {
		sum += hash(place)
	}
	// What reads only /proc, or the same small file again, takes long to reach a megabyte.
	return sum + hash(fmt.Sprint(written, dirtied, consumed>>20, unseen))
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

// notePlaces adds how far a process has got in each of its files.
func notePlaces(pid int, places map[string]bool) {
	for _, d := range Descriptors(pid) {
		if !d.IsFile() {
			continue
		}
		offset := number(d.info(), "pos:")
		if offset > 0 {
			places[fmt.Sprint(d.Target, " ", offset)] = true
		}
	}
}

// Written returns a number that changes when any of pids or their descendants writes.
func Written(pids []int) (sum uint64) {
	for p := range Walk(pids) {
		sum += output(read(p.PID, "io"))
	}
	return sum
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
