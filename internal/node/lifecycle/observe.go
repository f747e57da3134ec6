package lifecycle

import (
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/stall"
	"xbatch/internal/node/oom"
	"xbatch/internal/node/wire"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/settings"
	"xbatch/internal/survey"
)

// All that a guard does in observe mode is in this file. An observer takes the place of the machine that
// acts. It passes signals on, and where that one would stop something, it only says so.

// observer stands for an Allocation.
type observer struct {
	*core
	past  record.Past
	phase phase
	kills killLog
	watch *stall.Watch
}

func newObserver(p plan.Plan, past record.Past, memory news.Memory) *observer {
	c := &core{plan: p}
	return &observer{core: c, past: past, kills: killLog{core: c, memory: memory}, watch: stall.New(p, &c.out)}
}

func (*observer) GateRaised() bool      { return false }
func (*observer) Verdict(Shell) Verdict { return Verdict{} }
func (*observer) Stance() oom.Stance    { return oom.Lenient }
func (*observer) IsRequeued() bool      { return false }

func (o *observer) Step(now time.Time, e event.Event) []action.Action {
	if o.phase == over {
		return nil
	}
	o.now = now
	switch e := e.(type) {
	case event.Started:
		o.start()
	case event.Prepared:
		o.phase = running
		o.watch.Start(now)
		o.do(action.Launch{})
	case event.Signalled:
		o.signalled(e)
	case event.Ordered:
		o.do(action.Refuse{Reason: news.OnlyObserves})
	case event.OOMKilled:
		o.kills.observe(e, news.AtPlace)
	case event.BareKilled:
		o.bareKilled(e)
	case event.Rang, event.Sampled, event.Visited:
		o.watchForStall(e)
	case event.Ended: // the daemons of a step end with their keeper
		o.exit(e.Status)
	}
	return o.out.Take()
}

func (o *observer) start() {
	o.phase = preparing
	if o.past.Attempt > 1 {
		o.say(news.Restarted{Past: o.past})
	}
	o.do(action.Prepare{OnlyChecks: true})
}

func (o *observer) exit(status job.Status) {
	o.phase = over
	o.do(action.Exit{Status: status})
}

func (o *observer) signalled(e event.Signalled) {
	switch {
	case e.Signal == wire.StepOOM || e.Signal == wire.StepLost && o.plan.OnOOM == settings.Abort:
		o.kills.observe(event.OOMKilled{}, news.AtPlace) // a step may have guards that act
	case o.phase == preparing && interrupts(e.Signal):
		o.exit(job.Status{Signal: e.Signal})
	case o.phase == running && !job.IsOwn(e.Signal):
		o.do(action.Forward{Signal: e.Signal, Group: e.Everyone})
		if e.Signal == syscall.SIGTERM {
			o.say(news.TermPassedOn{})
		}
		if e.Signal == syscall.SIGCONT { // the job may have been suspended
			o.watch.Restart(o.now)
		}
	}
}

func (o *observer) bareKilled(e event.BareKilled) {
	if o.kills.isNew(e) {
		o.kills.observe(event.OOMKilled{Supervisor: e.Supervisor}, news.AtPlace)
	}
}

func (o *observer) watchForStall(e event.Event) {
	if visit, ok := e.(event.Visited); ok && visit.Purpose == survey.Watch {
		o.bareKilled(event.BareKilled{Count: visit.Survey.Kills(), Supervisor: visit.Survey.Supervisor()})
	}
	found := o.watch.Step(o.now, e, false)
	switch {
	case found == nil:
		return
	case o.plan.OnStall == settings.Warn:
		found.News.Sequel = news.GoesOn
	case o.plan.Job.OwnStall:
		found.News.Sequel = news.WouldStop
	default: // a policy's stall-timeout alone only warns
		found.News.Sequel, found.News.Given = news.WouldStop, o.plan.OnStall
	}
	o.say(found.News)
	o.watch.GoOn(o.now)
}

// observe says what would follow from a kill.
func (k *killLog) observe(e event.OOMKilled, victim news.Victim) {
	sequel := k.passedOver(e)
	switch k.reactionTo(e) {
	case stopsAtOnce:
		sequel = news.WouldStop
	case triagesIt:
		if e.Supervisor == "" && !k.plan.Script.CopiesFromScratch { // only the gate could tell more
			sequel = news.WouldStopIfUnhandled
		}
	case logsIt:
	}
	k.onlyLog(e, victim, sequel)
}

// taskObserver stands in front of a Task. That gets only an order to end, from a batch guard that acts,
// and what follows from that.
type taskObserver struct{ *Task }

func (o taskObserver) Step(now time.Time, e event.Event) []action.Action {
	if o.phase != taskRunning {
		return o.Task.Step(now, e)
	}
	o.now = now
	switch e := e.(type) {
	case event.Signalled:
		if isOrder(e.Signal) {
			return o.Task.Step(now, e)
		}
		o.receive(e.Signal)
		if e.Signal != wire.Save && !o.plan.Site.SignalsAll {
			o.do(action.Forward{Signal: e.Signal})
		}
	case event.OOMKilled:
		o.kills.observe(e, news.InThisStep)
	case event.Ended:
		o.ended(e)
	default:
		return o.Task.Step(now, e)
	}
	return o.out.Take()
}

func (o taskObserver) ended(e event.Ended) {
	taskPhases.move(&o.phase, taskEnded)
	o.end = e
	switch {
	case !o.hasFailed() || o.signalAhead(e.Status) != 0:
	case o.stopsOnFailure():
		o.sayOnce("failure", o.failure(news.WouldStop))
	default:
		o.do(action.Note{News: o.failure(news.Untold)})
	}
	o.exit()
}
