package guard

import (
	"os"

	"xbatch/internal/job"
	"xbatch/internal/plan"
	"xbatch/internal/record/news"
	"xbatch/rewrite"
)

// endedForGood has the launcher start the batch guard after all, which exits at once with the last attempt's status.
var endedForGood = job.Status{Code: 3}

// standAside is all that a guard does for a job while xbatch is switched off. It clears up after the last attempt as
// ever. Then it tells the record, or a failure of which that lacks any word could pass for a success.
func standAside(generated string, env job.Env) job.Status {
	text, err := os.ReadFile(generated)
	if err != nil {
		return result(err)
	}
	p, _, err := rewrite.Open(text)
	if err != nil {
		return result(err)
	}
	p.Job.Submission = env.Get(plan.SubmissionVariable)
	id, j := job.In(env), journal{print: printToLog}
	j.open(p, id.Address, env)
	defer j.close()
	j.number.Store(1)
	if recall(p, &j, id.Restarts).Finished {
		return endedForGood
	}
	if err := j.keep(news.SwitchedOff{}); err != nil && p.Job.Array {
		j.say(news.Cannot{Chore: news.RecordEnd, Err: err})
	}
	return job.Status{}
}
