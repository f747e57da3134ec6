package guard

import (
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/record/news"
)

const doneCommandTime = 10 * time.Minute

// doneHook has done-command say whether the work is finished.
type doneHook struct {
	tools
	// heldBefore means that it said so before the script, of an earlier job's work. That cannot excuse a stall.
	heldBefore bool
}

func (h *doneHook) ask(env job.Env) error {
	return h.commands.run(linux.Command{Argv: linux.Shell(h.plan.DoneCommand), Env: env, Limit: doneCommandTime})
}

func (h *doneHook) beforeScript(p *preparation) { h.heldBefore = h.ask(p.env) == nil }

func (h *doneHook) afterScript(a action.Review, env job.Env) (unfinished bool) {
	if a.AfterStall {
		return h.heldBefore || h.ask(env) != nil
	}
	err := h.ask(env)
	if err != nil {
		h.journal.write(news.NotDone{Err: err})
	}
	return err != nil
}
