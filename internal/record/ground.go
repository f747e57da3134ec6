package record

import "slices"

// Ground is the evidence against a node.
type Ground string

// The grounds.
const (
	OnlyNode         Ground = "only-node"
	FailedFirstTwice Ground = "failed-first"
	DiedOfSignal     Ground = "signal"
	StandsOut        Ground = "stands-out"
	Drained          Ground = "drained"
	NoAnswer         Ground = "no-answer"
	Down             Ground = "down"
	FailsCheck       Ground = "health"
	HoldsLeftovers   Ground = "leftovers"
	// Unchecked is against no node in particular: none could be asked.
	Unchecked Ground = "unchecked"
)

// RulesOut reports whether the script must not run on such a node, even once more.
func (g Ground) RulesOut() bool {
	return slices.Contains([]Ground{NoAnswer, Down, FailsCheck, HoldsLeftovers, Unchecked}, g)
}
