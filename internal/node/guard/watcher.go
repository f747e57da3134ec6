package guard

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/visit"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/slurm"
	"xbatch/internal/survey"
)

// turnBeats is how long each watcher leaves to the one before it, which is more than that takes to requeue the job.
const turnBeats = 30

// watcher is a task of the pulse's step. It answers each beat, and requeues the job if the node that sends them
// has died. Under --no-kill, Slurm would let the job run on without its script.
type watcher struct {
	plan    plan.Plan
	env     job.Env
	client  slurm.Client
	node    string
	attempt int
	// beats is closed when the step has lost its srun.
	beats chan wire.Beat
}

func runWatcher(env job.Env) job.Status {
	origin, _ := linux.Restore(env) // at worst the environment is as bash left it
	p, err := plan.Unpack(origin.Env.Get(plan.TaskVariable))
	if err != nil {
		return result(err)
	}
	env = origin.Env.With("SLURM_JOB_NAME=" + origin.Env.Get(plan.NameVariable))
	env = env.Without(plan.TaskVariable, plan.LauncherVariable, plan.NameVariable)
	w := &watcher{plan: p, env: env, node: env.Get("SLURMD_NODENAME"), beats: make(chan wire.Beat, 16)}
	w.client, w.attempt = slurm.NewClient(env, p.Install.SlurmDir), job.In(env).Restarts+1
	go w.readBeats()
	w.watch(linux.Catch().Signals)
	return job.Status{}
}

func (w *watcher) readBeats() {
	defer close(w.beats)
	for input := json.NewDecoder(os.Stdin); ; {
		var beat wire.Beat
		if input.Decode(&beat) != nil {
			return
		}
		w.beats <- beat
	}
}

// firstCheck lets the last node go first, which is a spare for as long as there is one.
func (w *watcher) firstCheck() int {
	rank, _ := strconv.Atoi(w.env.Get("SLURM_PROCID")) // Slurm gives these to every task
	count, _ := strconv.Atoi(w.env.Get("SLURM_NTASKS"))
	return silentBeats + turnBeats*max(count-1-rank, 0)
}

func (w *watcher) watch(signals <-chan os.Signal) {
	beats, ticks := w.beats, time.Tick(beatTime)
	missed, due := 0, w.firstCheck()
	for {
		select {
		case beat, isOpen := <-beats:
			switch {
			case beat.IsLast:
				return
			case isOpen:
				missed, due = 0, w.firstCheck()
				w.answer(beat)
			default:
				beats = nil
			}
		case sig := <-signals:
			if sig == syscall.SIGTERM && missed >= silentBeats { // no last beat will come
				return
			}
		case <-ticks:
			missed++
			if missed < due {
				continue
			}
			if w.check(beats == nil) {
				return
			}
			due += min(due, int(longestPause/beatTime))
		}
	}
}

func (w *watcher) answer(beat wire.Beat) {
	w.attempt = beat.Attempt
	fmt.Println(w.node)
	if slices.Contains(beat.Dismissed, w.node) {
		go visit.Vacate(w.env)
	}
}

// check follows a silence, and reports whether the watcher has no more to do.
func (w *watcher) check(hasLostSrun bool) (isDone bool) {
	if w.node == w.plan.Job.Node {
		return hasLostSrun
	}
	dead, err := w.firstNode()
	switch {
	case err != nil || len(w.beats) > 0:
		return false
	case len(dead.Nodes) == 0:
		return hasLostSrun // the batch guard will start another step
	}
	return w.requeue(dead) == nil
}

// firstNode blames that, if it is dead.
func (w *watcher) firstNode() (news.Blame, error) {
	first := w.plan.Job.Node
	held, err := w.client.Nodes(w.plan.Job.Address)
	if err != nil {
		return news.Blame{}, err
	}
	if !slices.Contains(held, first) {
		return news.Blame{Nodes: []string{first}, Ground: record.Down}, nil
	}
	v := visit.Visit{Plan: w.plan, Env: w.env, JobID: w.plan.Job.ID, Address: w.plan.Job.Address}
	v.NodeLists = []string{first + "," + w.node} // the answer from here shows that a step can be made at all
	found, err := v.Run(survey.Request{Purpose: survey.AllTasks})
	if slices.Equal(found.With(survey.NoAnswer), []string{first}) {
		return news.Blame{Nodes: []string{first}, Ground: record.NoAnswer}, nil
	}
	return news.Blame{}, err
}

// requeue does what Slurm does without --no-kill, and so ends a job that it may not requeue.
func (w *watcher) requeue(dead news.Blame) error {
	address := w.plan.Job.Address
	runs, err := w.jobRuns()
	if !runs {
		return err
	}
	notes := newNotes(w.plan, w.env, w.attempt)
	defer notes.close()
	notes.tell(dead)
	if !w.plan.Job.NoRequeue {
		notes.tell(news.FirstNodeDied{})
		err = w.client.Requeue(address)
		if err == nil || errors.Is(err, job.ErrAway) {
			return err
		}
	}
	var obstacle news.Obstacle = news.NoRequeue{}
	if err != nil {
		obstacle = news.Refused{Err: err}
	}
	if runs, err = w.jobRuns(); !runs { // the refusal may be of a job that another has just requeued
		return err
	}
	notes.tell(news.GaveUp{Cause: record.DeadNode, Obstacle: obstacle})
	return slurm.Retry(w.cancel)
}

func (w *watcher) cancel() error {
	runs, err := w.jobRuns()
	if !runs {
		return err
	}
	return w.client.Cancel(w.plan.Job.Address)
}

// jobRuns reports whether it still does in this allocation.
func (w *watcher) jobRuns() (bool, error) {
	info, err := w.client.Status(w.plan.Job.Address)
	return err == nil && info.Running && info.Restarts == job.In(w.env).Restarts, err
}

// notes are a watcher's way to the record and to notify-command. The log is out of its reach.
type notes struct {
	journal journal
	notify  *notifyHook
}

func newNotes(p plan.Plan, env job.Env, attempt int) *notes {
	n := &notes{journal: journal{print: func(string) {}}}
	n.journal.open(p, p.Job.Address, env)
	n.journal.number.Store(int64(attempt))
	n.notify = newNotifyHook(p, env, &n.journal, func(work func()) func() { return work })
	return n
}

func (n *notes) tell(line news.News) {
	n.journal.write(line)
	n.journal.flush()
	n.notify.onEvent(line.Event())
}

func (n *notes) close() {
	n.notify.settle()
	n.journal.close()
}
