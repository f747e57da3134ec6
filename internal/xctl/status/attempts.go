package status

import (
	"fmt"
	"io"
	"time"

	"xbatch/internal/record"
	"xbatch/internal/settings"
)

// Attempt is one that has ended. Ended is zero if it has left no record.
type Attempt struct {
	Number int          `json:"number"`
	Ended  time.Time    `json:"ended,omitzero"`
	Cause  record.Cause `json:"cause"`
}

// maxEarlier is how many attempts are printed.
const maxEarlier = 10

// attemptsBefore lists those that have come before the present one.
func attemptsBefore(present int, events []record.Event) (all []Attempt) {
	byNumber := map[int][]record.Event{}
	for _, e := range events {
		byNumber[e.Attempt] = append(byNumber[e.Attempt], e)
	}
	for number := 1; number < present; number++ {
		own := byNumber[number]
		a := Attempt{Number: number, Cause: record.Past{}.After(own...).LastCause}
		if len(own) > 0 {
			a.Ended = own[len(own)-1].Time
		}
		all = append(all, a)
	}
	return all
}

func (s Status) printAttempts(out io.Writer) {
	if s.Attempt == 0 {
		return
	}
	fmt.Fprintf(out, "This is attempt %d. xctl why %s has the details of each.\n", s.Attempt, s.Job)
	for _, a := range s.Earlier[max(len(s.Earlier)-maxEarlier, 0):] {
		when := ""
		if !a.Ended.IsZero() {
			when = " " + settings.FormatDuration(max(s.Time.Sub(a.Ended), 0).Round(time.Second)) + " ago"
		}
		fmt.Fprintf(out, "  Attempt %d ended%s, because %s.\n", a.Number, when, a.Cause.Phrase())
	}
}
