package guard

import (
	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// markHook shows the cause of a stop or a requeue in the job's Comment.
type markHook struct {
	tools
	shown record.Cause
}

func (h *markHook) onEvent(e record.Event) {
	cause := e.Stop()
	if e.Kind == record.Requeued || e.Kind == record.Yielded {
		cause = e.Cause
	}
	if cause != "" && cause != h.shown {
		h.shown = cause
		h.journal.complain(news.SetComment, h.client.Mark(h.job.Address, string(cause)))
	}
}
