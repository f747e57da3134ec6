package step

import (
	"bytes"
	"cmp"

	"xbatch/internal/node/wire"
)

// destination is where a line of a daemon step's stderr belongs.
type destination int

const (
	toStdout destination = 1
	toStderr destination = 2
	toLog    destination = logFD
	// fromSlurm is a line that no guard wrote.
	fromSlurm destination = -1
)

var destinations = map[wire.Kind]destination{wire.Stdout: toStdout, wire.Stderr: toStderr, wire.Late: toLog}

// tally reads the frames of a daemon step.
type tally struct {
	token string
	tasks int
	// guarded has the ranks whose launch is over, and says whether each has a guard.
	guarded   map[int]bool
	midLine   map[int]bool
	heard     bool
	unguarded bool
	failure   int // the status of the first launcher that failed
}

// take counts a line of srun's stderr, and returns what it carries and where that belongs.
func (t *tally) take(line string) (destination, []byte) {
	f, label, ok := wire.ParseFrame(t.token, line)
	if !ok {
		return fromSlurm, []byte(line)
	}
	if !t.heard {
		t.heard = true
		t.guarded = map[int]bool{}
		t.midLine = map[int]bool{}
	}
	t.tasks = max(t.tasks, f.Tasks)
	if f.Kind == wire.Done || f.Kind == wire.Unguarded {
		t.guarded[f.Rank] = f.Kind == wire.Done
		t.unguarded = t.unguarded || f.Kind == wire.Unguarded
		t.failure = cmp.Or(t.failure, f.Status)
		return toStderr, nil
	}
	text := f.Data
	if !t.midLine[f.Rank] {
		text = append([]byte(label), text...)
	}
	t.midLine[f.Rank] = !bytes.HasSuffix(text, []byte("\n"))
	return destinations[f.Kind], text
}

// launched reports whether every task has started its daemons. If no task has a guard, the step
// is an ordinary one, and over when srun is.
func (t *tally) launched() bool {
	if !t.heard || t.failure != 0 || len(t.guarded) < t.tasks {
		return false
	}
	for _, guarded := range t.guarded {
		if guarded {
			return true
		}
	}
	return false
}
