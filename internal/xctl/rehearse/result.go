package rehearse

import (
	"fmt"
	"io"
	"strings"
	"syscall"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/lifecycle/restart"
	"xbatch/internal/node/wire"
	"xbatch/internal/record"
	"xbatch/internal/settings"
)

// result is how one attempt went.
type result struct {
	warned, ended               time.Time
	told                        []string
	unsaved, requeued, timedOut bool
	status                      job.Status
	output                      restart.Output
	// stuck says why the script is taken not to resume, if it is.
	stuck string
	// gotFurther means that it has changed progress-files, and mayBeLoop that it may resume without a save.
	gotFurther, mayBeLoop bool
}

// transcript passes an attempt's output on, and keeps what comes before the warning.
type transcript struct {
	restart.Output
	out       io.Writer
	half, end time.Time
}

func (t *transcript) Write(p []byte) (int, error) {
	now := time.Now()
	if now.Before(t.half) {
		t.Early = append(t.Early, p...)
	} else if now.Before(t.end) {
		t.Late = append(t.Late, p...)
	}
	return t.out.Write(p)
}

// whoWasAsked spells a request to save, as shortly as it can be.
func whoWasAsked(e record.Event) string {
	if e.Signal == 0 {
		return e.Text
	}
	text := settings.SignalName(syscall.Signal(e.Signal)) + " to " + strings.Join(e.Asked, ", ")
	if e.Task != nil {
		text += " on " + e.Task.Node
	}
	return text
}

const howToSave = "give the program a handler for the checkpoint signal, set checkpoint-signal to one that it " +
	"saves on, name it in checkpoint-process, or use checkpoint-command"

// verdict puts the result into words, and says whether it is a good one.
func (r result) verdict(attempt int, warning time.Duration) (string, bool) {
	took, allowed := r.ended.Sub(r.warned), settings.FormatDuration(warning)
	signalled := "signalled: nobody; "
	if len(r.told) > 0 {
		signalled = "signalled: " + strings.Join(r.told, ", ") + "; "
	}
	saved := r.requeued || r.status.Code == wire.ExitSaved
	switch {
	case r.stuck != "":
		return "the script does not resume: " + r.stuck, false
	case r.unsaved && r.mayBeLoop:
		return "nobody was signalled, and the job was requeued: that suits a script which skips what is finished", true
	case r.unsaved && r.requeued:
		return "nobody was signalled, and the script has shown no progress: if it skips what is finished, " +
			"have it print each item, or use a longer --after; otherwise " + howToSave, false
	case r.unsaved && !r.status.OK():
		return "nobody was signalled: " + howToSave + "; a loop that skips what is finished " +
			"needs only on-timeout=requeue", false
	case r.warned.IsZero() && r.requeued:
		return "the script asked for a requeue before the warning", true
	case r.warned.IsZero() && !r.status.OK() && !saved:
		return "the script failed with " + r.status.String() + " before the warning: " +
			"its output above may say why", false
	case r.warned.IsZero() && attempt == 1:
		return "the script ended with " + r.status.String() + " before the warning, so nothing was tried: " +
			"remove the state that an earlier run has saved, give it more work, or use a shorter --after", false
	case !r.warned.IsZero() && (r.timedOut || took >= warning-lifecycle.Margin(warning)-time.Second/2):
		return signalled + "the programs were still running at the end of the " + allowed + " allowed: " +
			"make them exit once they have saved, or raise warn-before", false
	case !saved:
		return fmt.Sprintf("the script finished with %s", r.status), r.status.OK()
	}
	took = took.Round(10 * time.Millisecond)
	return fmt.Sprintf("%sthe save took %s of the %s allowed", signalled, took, allowed), true
}
