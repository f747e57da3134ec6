package guard

import (
	"encoding/json"
	"fmt"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/plan"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// notifyTime is how long notify-command may take, and the most that it delays the job's end.
const notifyTime = 10 * time.Second

// notifyHook runs notify-command. It has a queue of its own, so that nothing waits for that but the guard's exit.
type notifyHook struct {
	command string
	env     job.Env
	journal *journal
	// netted is that of the loop.
	netted func(func()) func()
	queue  queue
}

// newNotifyHook gives nil, which does nothing, for a job that wants none.
func newNotifyHook(p plan.Plan, env job.Env, j *journal, netted func(func()) func()) *notifyHook {
	if p.NotifyCommand == "" || !p.Acts() {
		return nil
	}
	return &notifyHook{command: p.NotifyCommand, env: env, journal: j, netted: netted}
}

func (h *notifyHook) onEvent(e record.Event) {
	if h == nil {
		return
	}
	notice, isWanted := record.NoticeOf(h.journal.identified(e), h.env.Get("SLURM_JOB_NAME"))
	if isWanted {
		h.queue.add(h.netted(func() { h.notify(notice) }))
	}
}

func (h *notifyHook) notify(notice record.Notice) {
	if err := h.run(notice); err != nil {
		h.journal.write(news.NotNotified{Err: err})
	}
}

func (h *notifyHook) run(notice record.Notice) error {
	text, err := json.Marshal(notice)
	if err != nil {
		return err
	}
	command := linux.Command{Argv: linux.Shell(h.command), Env: h.env, Limit: notifyTime, Input: append(text, '\n')}
	output, err := command.Run()
	if err != nil && len(output) > 0 {
		return fmt.Errorf("%w: %s", err, output[len(output)-1])
	}
	return err
}

func (h *notifyHook) settle() {
	if h != nil {
		h.queue.drain(notifyTime + ioTimeout)
	}
}
