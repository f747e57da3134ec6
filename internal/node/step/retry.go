package step

import (
	"time"

	"xbatch/internal/node/wire"
)

// launchFailure is why an srun has ended without a step.
type launchFailure string

const (
	refused        launchFailure = "refused"
	controllerAway launchFailure = "away"
	// unexplained is a slow failure after which the controller answers. It may have come back just then.
	unexplained launchFailure = "unexplained"
)

func (f launchFailure) outcome() wire.Outcome {
	if f == controllerAway {
		return wire.Away
	}
	return wire.Refused
}

const (
	firstPause   = time.Second
	longestPause = 15 * time.Second
)

// retries decides whether srun is started again.
type retries struct {
	deadline       time.Time
	lastPause      time.Duration
	hadUnexplained bool
}

// after returns how long to wait before the next try, if there is to be one.
func (r *retries) after(failure launchFailure, now time.Time) (pause time.Duration, again bool) {
	if failure == refused || failure == unexplained && r.hadUnexplained {
		return 0, false
	}
	r.hadUnexplained = r.hadUnexplained || failure == unexplained
	r.lastPause = min(max(2*r.lastPause, firstPause), longestPause)
	return r.lastPause, !now.Add(r.lastPause).After(r.deadline)
}
