package lifecycle

import (
	"fmt"
	"slices"
)

// phases lists the moves of an attempt or a task. docs/architecture.md draws them, and a test keeps
// the drawing true.
type phases[P ~string] []moves[P]

type moves[P ~string] struct {
	from P
	to   []P
}

// move changes a phase. A move that is not listed is a bug, after which the guard stands aside.
func (all phases[P]) move(phase *P, to P) {
	listed := slices.ContainsFunc(all, func(row moves[P]) bool { return row.from == *phase && is(to, row.to...) })
	if !listed && *phase != to {
		panic(fmt.Sprintf("%T cannot go from %s to %s", to, *phase, to))
	}
	*phase = to
}

// is reports whether state is one of those.
func is[S comparable](state S, those ...S) bool { return slices.Contains(those, state) }
