// Package pipes keeps a stop from sealing a result. gzip, sort and awk take the end of their input for
// the end of the work, and make a file that looks whole. So the guard itself holds each pipe open whose
// writer it cuts short, and kills the reader once that has taken all there is.
package pipes

import (
	"slices"
	"strconv"

	"xbatch/internal/node/proctree"
)

// end is a process that has a pipe open.
type end struct {
	*proctree.Process
	fd int
}

type pipe struct{ readers, writers []end }

// plumbing is the pipes among some processes, by their names.
type plumbing map[string]pipe

// grip is how a pipe is held.
type grip uint8

const (
	// forWriter keeps a program from dying of a broken pipe while it saves.
	forWriter grip = iota + 1
	// forBoth also keeps the end of input from its reader.
	forBoth
)

// grips chooses the pipes that are written by the processes in cut, and those further down the line.
func (all plumbing) grips(cut []*proctree.Process) map[string]grip {
	chosen := map[string]grip{}
	isCut := map[int]bool{}
	for _, p := range cut {
		isCut[p.PID] = true
	}
	for grew := true; grew; {
		grew = false
		for name, p := range all {
			if chosen[name] != 0 || !slices.ContainsFunc(p.writers, func(w end) bool { return isCut[w.PID] }) {
				continue
			}
			readers := p.consumers()
			for _, reader := range readers {
				isCut[reader.PID] = true
				chosen[name] = forBoth
				grew = true
			}
			if len(readers) == 0 && slices.ContainsFunc(p.writers, func(w end) bool { return w.fd == 1 || w.fd == 2 }) {
				chosen[name] = forWriter
			}
		}
	}
	return chosen
}

// consumers lists the processes that have the pipe as their input. A program that handles TERM will itself
// see to the pipes that lead to its children.
func (p pipe) consumers() (readers []*proctree.Process) {
	for _, reader := range p.readers {
		owns := func(w end) bool {
			return !w.IsShell() && w.HandlesTerm() && slices.Contains(proctree.All(w.Children...), reader.Process)
		}
		isInput := reader.fd == 0 || slices.Contains(reader.Argv, "/dev/fd/"+strconv.Itoa(reader.fd)) // as with <(prog)
		if isInput && !slices.ContainsFunc(p.writers, owns) {
			readers = append(readers, reader.Process)
		}
	}
	return readers
}
