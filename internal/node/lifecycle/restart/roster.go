package restart

import (
	"slices"

	"xbatch/internal/record/news"
)

// Roster says which nodes of a job with spares the script gets. The zero Roster is that of any other job.
type Roster struct {
	Working []string
	// Spares are in the order in which they are taken.
	Spares []string
}

// NewRoster gives the script that many of all nodes, with the one that runs it.
func NewRoster(all []string, first string, count int) (r Roster) {
	others := count - 1
	for _, name := range all {
		switch {
		case name == first:
			r.Working = append(r.Working, name)
		case others > 0:
			r.Working = append(r.Working, name)
			others--
		default:
			r.Spares = append(r.Spares, name)
		}
	}
	return r
}

// HasSpare reports whether one is left beside those that are unfit.
func (r Roster) HasSpare(unfit []string) bool { return len(without(r.Spares, unfit)) > 0 }

// AtWork leaves out the nodes that the script has not been given, which a step can still have reached.
func (r Roster) AtWork(names []string) []string {
	if len(r.Working) == 0 {
		return names
	}
	return without(names, without(names, r.Working))
}

// Replace has spares take the place of all suspects, or of none. It passes over those that are unfit. A suspect
// that is not ruled out becomes the last resort.
func (r Roster) Replace(b news.Blame, unfit []string) (Roster, news.Swap) {
	fit := without(r.Spares, unfit)
	if len(b.Nodes) > len(fit) {
		return r, news.Swap{}
	}
	swap := news.Swap{Out: b.Nodes, In: fit[:len(b.Nodes)]}
	next := Roster{Working: slices.Concat(without(r.Working, swap.Out), swap.In), Spares: without(r.Spares, swap.In)}
	if !b.Ground.RulesOut() {
		next.Spares = slices.Concat(next.Spares, swap.Out)
	}
	return next, swap
}

func without(all, those []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(name string) bool { return slices.Contains(those, name) })
}
