package world

import (
	"fmt"
	"reflect"
	"runtime/debug"
	"strings"
	"time"

	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/survey"
)

// trace is the story of a world. Only a failed one is told, by playing its seed again.
type trace struct {
	heading string
	lines   []string
	stack   string
}

func (t *trace) tail(most int) string {
	lines := t.lines
	if len(lines) > most {
		lines = append([]string{"..."}, lines[len(lines)-most:]...)
	}
	return t.heading + "\n" + strings.Join(lines, "\n") + "\n" + t.stack
}

func (w *world) tell(who, what string) {
	if w.trace != nil {
		seconds := w.now.Sub(w.slurm.info.Start).Seconds()
		w.trace.lines = append(w.trace.lines, fmt.Sprintf("%8.3f %-5s %s", seconds, who, what))
	}
}

func (w *world) tellOfAttempt() {
	if w.trace == nil {
		return
	}
	var flags []string
	for _, flag := range w.job.flags {
		flags = append(flags, flag.Name+"="+flag.Value)
	}
	p, s := w.job.plan, w.slurm
	w.trace.heading = fmt.Sprintf("%s\n%s %s\n%s %s %s",
		strings.Join(flags, " "), w.describe(w.job.habits), w.job.nodes,
		w.describe(s.cluster), w.describe(p.Site), w.describe(p.Job))
	w.tell("slurm", fmt.Sprintf("attempt %d: limit %s, %s controller", s.info.Restarts+1, s.limit, s.temper))
}

func (w *world) tellOfEnd(p *process) {
	if w.trace != nil && p.Name != "xguard" {
		w.tell(p.node, fmt.Sprintf("(%s ends with %s)", p.Name, p.status))
	}
}

func (w *world) tellOfEvent(g *guard, e event.Event) {
	if w.trace != nil {
		w.tell(g.name, w.describe(e))
	}
}

// tellOfActions completes the line of their event, or takes it back if all of it is routine.
func (w *world) tellOfActions(e event.Event, actions []action.Action) {
	if w.trace == nil {
		return
	}
	var words []string
	for _, a := range actions {
		if !isRoutine(a) {
			words = append(words, w.describe(a))
		}
	}
	last := len(w.trace.lines) - 1
	switch {
	case len(words) > 0:
		w.trace.lines[last] += " -> " + strings.Join(words, ", ")
	case isRoutine(e):
		w.trace.lines = w.trace.lines[:last]
	}
}

func (w *world) tellStack() {
	if w.trace != nil {
		_, below, _ := strings.Cut(string(debug.Stack()), "panic(")
		w.trace.stack, _, _ = strings.Cut(below, ".(*guard).emit")
	}
}

// isRoutine picks out the events and actions of the stall watch, which would drown all others.
func isRoutine(message any) bool {
	switch m := message.(type) {
	case action.Sample, event.Sampled:
		return true
	case action.Visit:
		return m.Request.Purpose == survey.Watch
	case event.Visited:
		return m.Purpose == survey.Watch
	case action.SetTimer:
		return m.Timer == action.Watch
	case event.Rang:
		return m.Timer == action.Watch
	}
	return false
}

// describe names a value, with those of its fields that are set.
func (w *world) describe(value any) string {
	switch v := value.(type) {
	case action.Say:
		return fmt.Sprintf("%q", v.News.Event().Text)
	case event.Answered:
		if v.Err == nil {
			return "Answered" + strings.TrimPrefix(w.describe(v.Info), "Info")
		}
	case time.Duration:
		return v.Round(time.Millisecond).String()
	case time.Time:
		return v.Sub(w.slurm.info.Start).Round(time.Second).String()
	case error, fmt.Stringer:
		return fmt.Sprint(v)
	}
	v := reflect.Indirect(reflect.ValueOf(value))
	if v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Struct {
		return fmt.Sprint(v.Len())
	}
	if v.Kind() != reflect.Struct {
		return fmt.Sprint(v)
	}
	var fields []string
	for field, value := range v.Fields() {
		switch {
		case value.IsZero() || !field.IsExported():
		case value.Kind() == reflect.Bool:
			fields = append(fields, field.Name)
		default:
			fields = append(fields, field.Name+":"+w.describe(value.Interface()))
		}
	}
	return v.Type().Name() + "{" + strings.Join(fields, " ") + "}"
}
