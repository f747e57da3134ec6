package action

// Sample seeks a sign of life from this node.
type Sample struct {
	// IsBaseline means that the script is about to start, and that only what it finds is wanted.
	IsBaseline bool
	// Output is the last one. The node's processes matter only if that is unchanged, or may be a monitor's.
	Output uint64
	// From is where the lines start that progress-pattern has yet to be tried on.
	From LogPlace
}

// LogPlace is a place in each file of the job's log. The zero LogPlace is unknown, and stands for their ends.
type LogPlace struct {
	IsKnown bool
	Offsets [2]int64
}

func (Sample) action() {}
