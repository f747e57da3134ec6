package guard

import (
	"os"

	"xbatch/internal/bounded"
	"xbatch/internal/job"
	"xbatch/internal/node/ask"
	"xbatch/internal/node/partial"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/rewrite"
)

// standAside is all that a guard does for a job while xbatch is switched off. The record says so, or a failure
// of which it then lacks any word could pass for a success.
func standAside(generated string, env job.Env) error {
	text, err := os.ReadFile(generated)
	if err != nil {
		return err
	}
	p, _, err := rewrite.Open(text)
	if err != nil {
		return err
	}
	p.Job.Submission = env.Get(plan.SubmissionVariable)
	id, j := job.In(env), journal{print: printToLog}
	j.open(p, id.Address, env)
	defer j.close()
	j.number.Store(1)
	if id.Restarts > 0 {
		clearUp(&j, id.Restarts)
	}
	if err := j.keep(news.SwitchedOff{}); err != nil && p.Job.Array {
		j.say(news.Cannot{Chore: news.RecordEnd, Err: err})
	}
	return nil
}

// clearUp keeps the script from finding the half results and stop files that the last attempt has left to this one.
func clearUp(j *journal, restarts int) {
	events := j.read()
	bounded.Run(ioTimeout, func() { ask.RemoveLeft(events) })
	attempt := record.Recall(events, restarts).Attempt
	j.number.Store(int64(attempt))
	for _, note := range partial.MoveAside(events, attempt-1) {
		j.write(note)
	}
}
