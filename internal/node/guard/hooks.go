package guard

import (
	"slices"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/slurm"
)

// A hook is a feature around the script, with a state of its own. All but atExit run off the loop, in
// the order of their list, and may take their time. The lifecycle knows of none by name.
type (
	// beforeScript may change the script's environment, or object to running it here.
	beforeScript interface{ beforeScript(p *preparation) }
	// onEvent is given each event that the lifecycle has the guard say.
	onEvent interface{ onEvent(e record.Event) }
	// afterScript follows a script that has exited 0 or has stalled, and may find its work unfinished.
	afterScript interface {
		afterScript(a action.Review, env job.Env) (unfinished bool)
	}
	// atExit is told how the attempt has ended.
	atExit interface{ atExit(e ending) }
)

// preparation passes from one hook to the next before the script.
type preparation struct {
	action.Prepare
	env       job.Env
	objection *event.Objection
	// followsScript means that the last attempt has run one. unrecorded are those of its events that the
	// record has not taken.
	followsScript bool
	unrecorded    []record.Event
}

// tools are what a hook may use.
type tools struct {
	plan     plan.Plan
	job      job.Identity
	client   slurm.Client
	journal  *journal
	commands *commands
}

// hooks are those that a job's settings call for.
type hooks struct {
	beforeScript []beforeScript
	onEvent      []onEvent
	afterScript  []afterScript
	atExit       []atExit
	// events runs those of onEvent.
	events queue
	// vacate goes before the others in a restart in place.
	vacate vacateHook
	notify *notifyHook
	done   *doneHook
}

func (b *batch) addHooks() {
	h, t := &b.hooks, tools{b.plan, b.job, b.client, &b.journal, &b.commands}
	h.vacate = vacateHook{t, b.visit}
	if b.plan.Prelude != "" {
		h.beforeScript = append(h.beforeScript, preludeHook{t})
	}
	if b.plan.HealthCommand != "" {
		h.beforeScript = append(h.beforeScript, healthHook{t, b.visit})
	}
	if b.plan.Mark == settings.Comment {
		h.onEvent = append(h.onEvent, &markHook{tools: t})
	}
	h.notify = newNotifyHook(b.plan, b.origin.Env, &b.journal, b.netted)
	h.done = &doneHook{tools: t}
	if b.plan.ReviewsStalls() {
		h.beforeScript = append(h.beforeScript, h.done)
	}
	if b.plan.DoneCommand != "" {
		h.afterScript = append(h.afterScript, h.done)
	}
	h.atExit = []atExit{
		unfinishedHook{t, b.origin.Env, time.Now(), b.memory},
		newSummaryHook(t, b.origin.Env, b.memory, &b.meter),
	}
}

func (b *batch) prepare(a action.Prepare) {
	if len(b.nodes.working) > 0 && b.pulse == nil {
		b.startPulse()
	}
	hooks := b.hooks.beforeScript
	if a.Clears {
		hooks = slices.Concat([]beforeScript{b.hooks.vacate}, hooks)
	}
	if len(hooks) == 0 {
		b.emit(event.Prepared{})
		return
	}
	p := preparation{Prepare: a, env: b.env, followsScript: b.ranScript, unrecorded: b.unrecorded}
	b.ranScript, b.unrecorded = false, nil
	b.spawn(func() {
		for _, hook := range hooks {
			if p.objection == nil {
				hook.beforeScript(&p)
			}
		}
		b.post(func() {
			b.useEnv(p.env)
			b.emit(event.Prepared{TookTime: true, Objection: p.objection})
		})
	})
}

func (b *batch) review(a action.Review) {
	if len(b.hooks.afterScript) == 0 {
		b.emit(event.Reviewed{})
		return
	}
	env := b.env
	b.await(func() event.Event {
		var e event.Reviewed
		for _, hook := range b.hooks.afterScript {
			e.Unfinished = hook.afterScript(a, env) || e.Unfinished
		}
		return e
	})
}

func (b *batch) notifyHooks(e record.Event) {
	b.hooks.notify.onEvent(e)
	for _, hook := range b.hooks.onEvent {
		b.hooks.events.add(b.netted(func() { hook.onEvent(e) }))
	}
}

// settle waits for the hooks to have seen every event so far.
func (h *hooks) settle(limit time.Duration) { h.events.drain(limit) }
