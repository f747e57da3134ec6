package guard

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/visit"
	"xbatch/internal/node/wire"
	"xbatch/internal/record/news"
	"xbatch/internal/survey"
)

const (
	beatTime = time.Second
	// silentBeats is how many a node must miss to have no pulse. They are counted, and not timed, since the
	// guard may be suspended with the job.
	silentBeats = 5
	// rollTime is how long after all the others a node may still answer a roll call.
	rollTime = 3 * time.Second
	// pulseTries is how many of its steps in a row must end early before the log says so.
	pulseTries = 5
	// longestPause is between two tries. Each is a step, of which a job may have only so many.
	longestPause = 5 * time.Minute
)

// pulse keeps a watcher on each node of a job with spares. Slurm takes minutes to notice that a node has died.
// A nil pulse is that of any other job.
type pulse struct {
	// here is the guard's own node. It lives, so its silence is the fault of the step.
	here  string
	mutex sync.Mutex
	// missed counts the beats that each node has not answered.
	missed map[string]int
	// present are those that have answered since the last roll call.
	present map[string]bool
	next    wire.Beat
	stdin   io.WriteCloser // of the last step, or nil
	// srun is that of a step which has answered from here, or nil. One may take long to start.
	srun *os.Process
	gone chan struct{}
}

func (b *batch) startPulse() {
	p := &pulse{here: b.plan.Job.Node, missed: map[string]int{}, present: map[string]bool{}, gone: make(chan struct{})}
	p.next.Attempt = b.journal.attempt()
	for _, name := range b.nodes.all {
		p.missed[name] = 0
	}
	b.pulse = p
	b.spawn(func() { p.keepStep(b) })
	b.spawn(p.send)
	b.spawn(func() {
		p.count(func(silent []string) { b.post(func() { b.emit(event.PulseChanged{Silent: silent}) }) })
	})
}

// keepStep starts the step anew whenever it ends, on the nodes that answer.
func (p *pulse) keepStep(b *batch) {
	defer close(p.gone)
	v := visit.From(b.plan, b.origin.Env)
	for try := 0; ; try++ {
		began := time.Now()
		err := p.runStep(v, try)
		if p.isOver() {
			return
		}
		if time.Since(began) > time.Minute {
			try = 0
		}
		if try+1 == pulseTries {
			b.journal.complain(news.KeepPulse, err)
		}
		time.Sleep(min(beatTime<<min(try, 10), longestPause))
		v = visit.From(b.plan, b.origin.Env)
		found, _ := v.Run(survey.Request{Purpose: survey.AllTasks}) // without an answer all are tried
		v = v.Without(slices.Concat(found.With(survey.NoAnswer), found.With(survey.Lost)))
	}
}

func (p *pulse) runStep(v visit.Visit, try int) error {
	srun, err := v.Watchers(try)
	if err != nil {
		return err
	}
	output, err := p.start(srun)
	if err != nil {
		return err
	}
	complaint := "its step has ended"
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if !p.heard(lines.Text(), srun.Process) && strings.HasPrefix(lines.Text(), "srun: ") {
			complaint = lines.Text()
		}
	}
	p.endStep()
	_ = srun.Wait() // its words say more
	return errors.New(complaint)
}

func (p *pulse) start(srun *exec.Cmd) (io.Reader, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	stdin, inErr := srun.StdinPipe()
	output, outErr := srun.StdoutPipe()
	srun.Stderr = srun.Stdout
	if err := cmp.Or(inErr, outErr); err != nil || p.next.IsLast {
		return nil, cmp.Or(err, io.EOF)
	}
	p.stdin = stdin
	return output, srun.Start()
}

// heard reports whether a line is a node's answer.
func (p *pulse) heard(name string, srun *os.Process) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	_, isNode := p.missed[name]
	if isNode {
		p.missed[name], p.present[name] = 0, true
	}
	if name == p.here {
		p.srun = srun
	}
	return isNode
}

// send may wait for an srun that has been stopped, and so is apart from count.
func (p *pulse) send() {
	for ; !p.isOver(); time.Sleep(beatTime) {
		p.beat()
	}
}

func (p *pulse) beat() {
	p.mutex.Lock()
	beat, stdin := p.next, p.stdin
	p.next.Dismissed = nil
	p.mutex.Unlock()
	if stdin == nil || json.NewEncoder(stdin).Encode(beat) != nil { // the next step is told instead
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.next.Dismissed = append(p.next.Dismissed, beat.Dismissed...)
	}
}

// count tells which nodes have no pulse, whenever that changes.
func (p *pulse) count(tell func(silent []string)) {
	var before []string
	for ; !p.isOver(); time.Sleep(beatTime) {
		silent := p.silent()
		if slices.Contains(silent, p.here) {
			p.endStep()
		}
		if !slices.Equal(silent, before) {
			tell(silent)
		}
		before = silent
	}
}

// endStep makes way for the next. srun aborts a step when a node resets its connection, and then waits for
// that node until KillWait is over.
func (p *pulse) endStep() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.srun != nil {
		_ = p.srun.Kill() // it may have ended by itself
	}
	p.srun = nil
}

func (p *pulse) silent() (names []string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for name := range p.missed {
		p.missed[name]++
		if p.missed[name] > silentBeats {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// callRoll returns the one among nodes that had a pulse just now, and does not answer. If there are several, or
// one has long had none, the fault may be the step's.
func (p *pulse) callRoll(nodes []string) []string {
	absent := func() []string {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		return slices.DeleteFunc(slices.Clone(nodes), func(name string) bool { return p.present[name] })
	}
	p.mutex.Lock()
	p.present = map[string]bool{}
	isStale := slices.ContainsFunc(nodes, func(name string) bool { return p.missed[name] > 2*silentBeats })
	p.mutex.Unlock()
	if isStale {
		return nil
	}
	bounded.Run(beatTime, p.beat)
	left, since := nodes, time.Now()
	for len(left) > 0 && time.Since(since) < rollTime {
		time.Sleep(10 * time.Millisecond)
		if now := absent(); len(now) < len(left) {
			left, since = now, time.Now()
		}
	}
	if len(left) > 1 {
		return nil
	}
	return left
}

func (p *pulse) isOver() bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.next.IsLast
}

// renew tells the watchers of the next attempt, and has those on the dismissed nodes kill what is left there.
// That reaches a node whose slurmd does not answer, and one that comes back.
func (p *pulse) renew(a action.Renew) {
	if p == nil {
		return
	}
	p.mutex.Lock()
	isBack := func(name string) bool { return slices.Contains(a.Working, name) }
	p.next.Attempt = a.Past.Attempt
	p.next.Dismissed = slices.DeleteFunc(slices.Concat(p.next.Dismissed, a.Dismissed), isBack)
	p.mutex.Unlock()
	bounded.Run(beatTime, p.beat)
}

// stop lets the step end cleanly, so that no watcher takes the guard's exit for the death of its node.
func (p *pulse) stop() {
	if p == nil {
		return
	}
	p.mutex.Lock()
	p.next.IsLast = true
	p.mutex.Unlock()
	bounded.Run(beatTime, func() {
		p.beat()
		<-p.gone
	})
}
