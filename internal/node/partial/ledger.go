// Package partial keeps a later attempt from taking a cut file for a finished one.
//
// A killed program's files can no longer be seen. So in a job that may run again, the shells tell the
// guard where each command writes before it starts. What a shell has opened with > for a command that was
// then cut short becomes NAME.partial before the next attempt. Other files are only named.
package partial

import (
	"maps"
	"slices"
	"time"

	"xbatch/internal/node/proctree"
)

const (
	// keepTime is how long a command is remembered after its end, so that its shell can report it.
	keepTime = 5 * time.Second
	// maxFiles bounds each of the two lists of an attempt.
	maxFiles = 2000
)

// sight is a process as the guard has just seen it.
type sight struct {
	proctree.ID
	parent int
	// inputs are the pipes and files that it was given to read. What it shares with its parent is not among
	// them, or the commands of a `while read` loop would be.
	inputs []string
	stdout string
	// opened is the file that it has just opened with >, if any.
	opened string
	// isOpen reports whether it still has a file open.
	isOpen func(path string) bool
	// arguments are the paths that the arguments of its program could stand for.
	arguments []string
}

type command struct {
	sight
	began time.Time
	// files are those that it has opened with >. What it has inherited belongs to its opener.
	files []string
	// gone is when it was first missed.
	gone time.Time
}

// ledger knows the commands that run, and the files of those that were cut short. It does no I/O.
type ledger struct {
	commands map[int]*command
	pruned   time.Time

	cut map[string]bool
	// readers were in a pipeline after a command that was cut short. Their files are taken last, since a
	// loop among them moves on from one that it has finished.
	readers []*command
	// named are the files that may be unfinished, if they have been written since that time.
	named map[string]time.Time
}

func newLedger() ledger {
	return ledger{commands: map[int]*command{}, cut: map[string]bool{}, named: map[string]time.Time{}}
}

func (l *ledger) note(now time.Time, s sight) {
	c := l.commands[s.PID]
	if c == nil || c.ID != s.ID {
		c = &command{began: now}
		l.commands[s.PID] = c
	}
	c.files = slices.DeleteFunc(c.files, func(path string) bool { return path == s.opened || !s.isOpen(path) })
	if s.opened != "" {
		c.files = append(c.files, s.opened)
		l.forgive(s.opened)
	}
	if s.arguments == nil {
		s.arguments = c.arguments
	}
	c.sight = s
}

// dropReaders forgets those that have read an earlier file or named pipe of that name.
func (l *ledger) dropReaders(path string, isAlive func(proctree.ID) bool) {
	maps.DeleteFunc(l.commands, func(_ int, c *command) bool {
		return slices.Contains(c.inputs, path) && !isAlive(c.ID)
	})
}

// forgive takes a file off the lists, since it is being made again.
func (l *ledger) forgive(path string) {
	delete(l.cut, path)
	delete(l.named, path)
	l.readers = slices.DeleteFunc(l.readers, func(c *command) bool { return slices.Contains(c.files, path) })
}

func (l *ledger) prune(now time.Time, isAlive func(proctree.ID) bool) {
	if now.Sub(l.pruned) < keepTime/5 {
		return
	}
	l.pruned = now
	for _, c := range l.commands {
		if c.gone.IsZero() && !isAlive(c.ID) {
			c.gone = now
		}
	}
	maps.DeleteFunc(l.commands, func(_ int, c *command) bool { return !c.gone.IsZero() && now.Sub(c.gone) > keepTime })
}

// cutShort notes that a command, which may be nil, has not finished.
func (l *ledger) cutShort(c *command) {
	if c == nil {
		return
	}
	for _, path := range c.files {
		if len(l.cut) < maxFiles {
			l.cut[path] = true
		}
	}
	l.name(c.arguments, c.began)
	for _, reader := range l.downstream(c) {
		l.name(slices.Concat(reader.arguments, reader.files), reader.began)
	}
	for _, reader := range l.pipelineAfter(c) {
		if !slices.Contains(l.readers, reader) && len(l.readers) < maxFiles {
			l.readers = append(l.readers, reader)
		}
	}
}

// pipelineAfter lists the later commands of c's own pipeline. A process substitution is a child of the command
// that it serves. Others further down also get what outlives c, such as a launcher's other items.
func (l *ledger) pipelineAfter(c *command) []*command {
	return slices.DeleteFunc(l.downstream(c), func(reader *command) bool {
		return reader.parent != c.parent && reader.parent != c.PID && reader.PID != c.parent
	})
}

func (l *ledger) name(paths []string, since time.Time) {
	for _, path := range paths {
		_, known := l.named[path]
		if !known && len(l.named) < maxFiles {
			l.named[path] = since
		}
	}
}

// downstream lists the commands that get what c prints, at first or second hand.
func (l *ledger) downstream(c *command) []*command {
	line := []*command{c}
	for i := 0; i < len(line); i++ {
		for _, other := range l.commands {
			if slices.Contains(other.inputs, line[i].stdout) && !slices.Contains(line, other) {
				line = append(line, other)
			}
		}
	}
	return line[1:]
}

// cutFiles lists the files that the shells have opened for what was cut short.
func (l *ledger) cutFiles() []string {
	paths := slices.Collect(maps.Keys(l.cut))
	for _, reader := range l.readers {
		paths = append(paths, reader.files...)
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}
