package guard

import (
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
	// afterScript follows a script that has exited 0, and may find its work unfinished.
	afterScript interface {
		afterScript(env job.Env) (unfinished bool)
	}
	// atExit is told how the attempt has ended.
	atExit interface{ atExit(e ending) }
)

// preparation passes from one hook to the next before the script.
type preparation struct {
	action.Prepare
	env       job.Env
	objection *event.Objection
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
}

func (b *batch) addHooks() {
	h, t := &b.hooks, tools{b.plan, b.job, b.client, &b.journal, &b.commands}
	if b.plan.Prelude != "" {
		h.beforeScript = append(h.beforeScript, preludeHook{t})
	}
	if b.plan.HealthCommand != "" {
		h.beforeScript = append(h.beforeScript, healthHook{t, b.visit})
	}
	if b.plan.Mark == settings.Comment {
		h.onEvent = append(h.onEvent, &markHook{tools: t})
	}
	if b.plan.DoneCommand != "" {
		h.afterScript = append(h.afterScript, doneHook{t})
	}
	h.atExit = append(h.atExit, newSummaryHook(t, b.origin.Env, b.memory, &b.meter))
}

func (b *batch) prepare(a action.Prepare) {
	if len(b.hooks.beforeScript) == 0 {
		b.emit(event.Prepared{})
		return
	}
	p := preparation{Prepare: a, env: b.env}
	b.spawn(func() {
		for _, hook := range b.hooks.beforeScript {
			hook.beforeScript(&p)
		}
		b.post(func() {
			b.env = p.env
			b.emit(event.Prepared{TookTime: true, Objection: p.objection})
		})
	})
}

func (b *batch) review() {
	if len(b.hooks.afterScript) == 0 {
		b.emit(event.Reviewed{})
		return
	}
	b.await(func() event.Event {
		var e event.Reviewed
		for _, hook := range b.hooks.afterScript {
			e.Unfinished = hook.afterScript(b.env) || e.Unfinished
		}
		return e
	})
}

func (b *batch) notifyHooks(e record.Event) {
	for _, hook := range b.hooks.onEvent {
		b.hooks.events.add(b.netted(func() { hook.onEvent(e) }))
	}
}

// settle waits for the hooks to have seen every event so far.
func (h *hooks) settle(limit time.Duration) {
	if len(h.onEvent) > 0 {
		h.events.drain(limit)
	}
}
