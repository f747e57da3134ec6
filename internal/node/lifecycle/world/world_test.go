// Package world plays whole jobs against the guards' decisions, and checks what CONTRIBUTING.md promises.
//
// A seed decides everything: the job and its settings, how well Slurm answers, what befalls the job, and
// how long each thing takes. The world has a clock of its own, and sees the guards only from outside.
//
//	job        what is submitted
//	slurm      the controller, and how it ends a job
//	processes  signals, parents and orphans
//	shell      a script, with its traps and its gate
//	programs   what a script runs, and how that takes a signal
//	steps      srun, tasks and daemons
//	guard*     the loop around a state machine; batch, visits and task add what each role does
//	restart    what a restart in place and spare nodes add to all that
//	incidents  what befalls a job
//	facts      what has really happened
//	promises   what must hold
//	trace      the story that a failure prints
package world

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"regexp"
	"slices"
	"testing"
	"time"

	"xbatch/internal/record"
)

var (
	firstSeed = flag.Uint64("world.seed", 0, "the first seed to play")
	seeds     = flag.Uint64("world.seeds", allSeeds, "how many seeds to play")
	lastLines = flag.Int("world.lines", 50, "how much of a failure's trace to print")
)

const (
	allSeeds = 20000
	// maxAttempts is how far a job is followed.
	maxAttempts = 4
)

func TestWorldKeepsThePromises(t *testing.T) {
	failures, seen := map[string][]uint64{}, eventTypes{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		broken := play(seed, nil, seen)
		if broken != "" {
			failures[broken] = append(failures[broken], seed)
		}
	}
	for _, broken := range slices.Sorted(maps.Keys(failures)) {
		found := failures[broken]
		var story trace
		play(found[0], &story, seen)
		t.Errorf("%s, in %d worlds such as %v. To see one alone: -world.seed=%d -world.seeds=1\n%s",
			broken, len(found), found[:min(len(found), 8)], found[0], story.tail(*lastLines))
	}
	if *seeds >= allSeeds {
		seen.checkComplete(t)
	}
}

// eventTypes are those that the guards have been given.
type eventTypes map[reflect.Type]bool

func (seen eventTypes) checkComplete(t *testing.T) {
	var source []byte
	for _, name := range []string{"event", "sampled"} {
		text, err := os.ReadFile("../event/" + name + ".go")
		if err != nil {
			t.Fatal(err)
		}
		source = append(source, text...)
	}
	names := map[string]bool{}
	for eventType := range seen {
		names[eventType.Name()] = true
	}
	for _, match := range regexp.MustCompile(`func \((\w+)\) event\(\)`).FindAllStringSubmatch(string(source), -1) {
		if !names[match[1]] {
			t.Errorf("no world has the event %s: have a guard emit it where the real one does", match[1])
		}
	}
}

// world is one job, from its submission to its last attempt.
type world struct {
	*rand.Rand
	trace *trace // nil unless a failure is being played again
	seen  eventTypes
	now   time.Time
	job   submission
	slurm controller

	// These are what one attempt leaves to the next.
	record []record.Event
	log    []byte
	// saved is how many units of the work need not be done again.
	saved int
	// startedFrom is what that was at the start of each attempt.
	startedFrom []int
	// requeues counts those of the guard that max-restarts bounds.
	requeues int
	// fruitless counts the restarts in place since the last progress.
	fruitless int

	attempt
}

// attempt is all that starts afresh when Slurm runs the job.
type attempt struct {
	agenda    []appointment // the next is the last
	isOver    bool
	processes map[int]*process
	batch     *batchGuard
	steps     []*step
	workers   []*worker
	// earlierSteps are those from before a restart in place.
	earlierSteps []*step
	// working are the script's nodes, and dead is one that has died.
	working   []string
	dead      string
	incidents []incident // that have yet to happen
	facts     facts
}

type appointment struct {
	at time.Time
	do func()
}

// play returns the promise that the world of that seed breaks, or "".
func play(seed uint64, story *trace, seen eventTypes) (broken string) {
	w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), trace: story, seen: seen}
	w.now = time.Unix(1_000_000, 0).UTC()
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case brokenPromise:
			broken = string(fault)
		default:
			broken = fmt.Sprint("a panic: ", fault)
			w.tellStack()
		}
	}()
	w.submit()
	for range maxAttempts {
		w.runAttempt()
		if !w.slurm.isPending {
			break
		}
		w.now = w.now.Add(2 * time.Minute)
	}
	return ""
}

func (w *world) runAttempt() {
	w.attempt = attempt{processes: map[int]*process{}}
	w.startedFrom = append(w.startedFrom, w.saved)
	if w.job.HasNoRecord { // only max-restarts then reaches across a requeue
		w.fruitless = 0
	}
	w.allocate()
	w.tellOfAttempt()
	w.planIncidents()
	w.startBatchGuard()
	w.watchForIdleness()
	for !w.isOver {
		next := w.agenda[len(w.agenda)-1]
		w.agenda = w.agenda[:len(w.agenda)-1]
		w.now = next.at
		next.do()
	}
	w.judgeAttempt()
}

// after does something later. What is due at the same time is done in the order of asking.
func (w *world) after(delay time.Duration, do func()) {
	at := w.now.Add(max(delay, 0))
	i := len(w.agenda)
	for i > 0 && !w.agenda[i-1].at.After(at) {
		i--
	}
	w.agenda = slices.Insert(w.agenda, i, appointment{at, do})
}

// soon does something after the moment that it takes a process to wake up.
func (w *world) soon(do func()) { w.after(w.upTo(3*time.Millisecond), do) }

func (w *world) upTo(most time.Duration) time.Duration { return time.Duration(w.Int64N(int64(most))) }

func (w *world) oneIn(n int) bool { return w.IntN(n) == 0 }

func pick[T any](w *world, choices ...T) T { return choices[w.IntN(len(choices))] }
