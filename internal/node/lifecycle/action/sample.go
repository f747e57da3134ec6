package action

// Sample seeks a sign of life from this node. Its processes matter only if Output is unchanged.
type Sample struct{ Output uint64 }

func (Sample) action() {}
