package guard

import (
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/record/news"
)

const doneCommandTime = 10 * time.Minute

// doneHook has done-command say whether the work is finished.
type doneHook struct{ tools }

func (h doneHook) afterScript(env job.Env) (unfinished bool) {
	err := h.commands.run(linux.Command{Argv: linux.Shell(h.plan.DoneCommand), Env: env, Limit: doneCommandTime})
	if err != nil {
		h.journal.write(news.NotDone{Err: err})
	}
	return err != nil
}
