package record

// Occasion is why notify-command runs.
type Occasion string

// The occasions.
const (
	OnStop    Occasion = "stop"
	OnRestart Occasion = "restart"
	OnRequeue Occasion = "requeue"
	OnWarning Occasion = "warning"
	OnGiveUp  Occasion = "give-up"
)

// Notice is what notify-command reads. Its JSON form is stable.
type Notice struct {
	Occasion Occasion `json:"event"`
	Name     string   `json:"name"`
	Event
}

// NoticeOf reports whether an event of the job with that name is an occasion.
func NoticeOf(e Event, name string) (Notice, bool) {
	e.Work = nil // it means nothing outside the record
	n := Notice{Name: name, Event: e}
	switch {
	case e.Kind == Restarted:
		n.Occasion = OnRestart
	case e.Kind == Requeued:
		n.Occasion = OnRequeue
	case e.Kind == GaveUp:
		n.Occasion = OnGiveUp
	case e.Stop() != "" || e.Kind == Yielded || e.Kind == Stopped && e.Cause != Cancel:
		n.Occasion = OnStop
	case e.Kind == Stalled:
		n.Occasion = OnWarning
	}
	return n, n.Occasion != ""
}
