package rehearse

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"xbatch/internal/lifecycle"
	"xbatch/internal/proc"
	"xbatch/internal/settings"
)

// result is how one attempt went.
type result struct {
	warned, ended               time.Time
	told                        []string
	unsaved, requeued, timedOut bool
	status                      proc.Status
}

// verdict puts the result into words, and says whether it is a good one.
func (r result) verdict(attempt int, warning time.Duration) (string, bool) {
	took, allowed := r.ended.Sub(r.warned), settings.FormatDuration(warning)
	signalled := "signalled: " + cmp.Or(strings.Join(r.told, "; "), "nobody") + "; "
	saved := r.requeued || r.status.Code == lifecycle.ExitSaved
	switch {
	case r.unsaved:
		return "nobody was signalled: give the program a handler for the checkpoint signal, name it in checkpoint-process, or use checkpoint-command", false
	case r.warned.IsZero() && r.requeued:
		return "the script asked for a requeue before the warning", true
	case r.warned.IsZero() && attempt == 1:
		return fmt.Sprintf("the script ended with %s before the warning, so nothing was tried: remove the state that an earlier run has saved, give it more work, or use a shorter --after", r.status), false
	case !r.warned.IsZero() && (r.timedOut || took >= warning-lifecycle.Margin(warning)-time.Second/2):
		return signalled + "the programs were still running at the end of the " + allowed + " allowed: make them exit once they have saved, or raise warn-before", false
	case !saved:
		return fmt.Sprintf("the script finished with %s", r.status), r.status.OK()
	}
	return fmt.Sprintf("%sthe save took %s of the %s allowed", signalled, took.Round(10*time.Millisecond), allowed), true
}
