package stall

import (
	"errors"
	"io"
	"strings"
	"testing"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
)

func logOf(text string) Log { return Log{strings.NewReader(text), int64(len(text))} }

// outcomeOf is + for a match, ? for a doubt and - for neither.
func outcomeOf(lines event.Lines) string {
	switch {
	case lines.Matched:
		return "+"
	case lines.Err != nil:
		return "?"
	}
	return "-"
}

func TestSearch(t *testing.T) {
	filler := strings.Repeat("noise\n", maxLine/6)
	for name, c := range map[string]struct {
		writes []string
		want   string
	}{
		"a line counts once":           {[]string{"step 1\n", "", "waiting\n", "a\nstep 2\nb\n"}, "+--+"},
		"a bar that has yet to end":    {[]string{"\rstep 1", "", "\rstep 2", "\rstuck"}, "+-+-"},
		"a line in two writes":         {[]string{"a\nst", "", "ep 1\n"}, "--+"},
		"our own lines":                {[]string{"xbatch: step 1\n", "0: xbatch:   step 2\n"}, "--"},
		"one of ours after a bar":      {[]string{"\r5%xbatch: step 3\n"}, "-"},
		"a bar before one of ours":     {[]string{"\rstep 1xbatch: a note\n"}, "+"},
		"a line across two reads":      {[]string{filler + "step 1\n", filler + filler}, "+-"},
		"a line too long to try":       {[]string{strings.Repeat("x", maxLine+1), "\n"}, "?-"},
		"more than can be read":        {[]string{"step 1\n" + strings.Repeat(filler, 129), "noise\n"}, "?-"},
		"and a match at the end of it": {[]string{strings.Repeat(filler, 129) + "step 1\n"}, "+"},
	} {
		text, got, place := "", "", action.LogPlace{IsKnown: true}
		for _, write := range c.writes {
			text += write
			lines := Search(`step \d$`, []Log{logOf(""), logOf(text)}, place)
			got, place = got+outcomeOf(lines), lines.To
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestSearchStartsAtTheEndAndFollowsAnEmptiedLog(t *testing.T) {
	var got string
	var place action.LogPlace
	for _, text := range []string{"step 1\nold\n", "step 1\nold\n", "step 2\n", "step 2\n"} {
		lines := Search("^step", []Log{logOf(text)}, place)
		got, place = got+outcomeOf(lines), lines.To
	}
	if got != "?-?+" {
		t.Errorf("got %s", got)
	}
}

func TestSearchKeepsItsPlaceAfterAFailedRead(t *testing.T) {
	from := action.LogPlace{IsKnown: true}
	lines := Search("step", []Log{{strings.NewReader(""), 10}}, from)
	if !errors.Is(lines.Err, io.EOF) || lines.To != from {
		t.Errorf("got %+v", lines)
	}
}
