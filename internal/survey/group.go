package survey

import (
	"cmp"
	"fmt"
	"slices"
)

// State is what the kernel says that a process is doing.
type State string

// The states.
const (
	Running  State = "running"
	Sleeping State = "sleeping"
	Blocked  State = "in uninterruptible sleep"
	Stopped  State = "stopped"
)

// Kind is what the processes of a group have in common.
type Kind struct {
	Program string `json:"program"`
	State   State  `json:"state"`
	// Wait is the kernel's function in which they sleep, where that shows.
	Wait   string `json:"wait,omitempty"`
	Ranked bool   `json:"ranked,omitempty"`
}

// Group is like processes.
type Group struct {
	Kind
	Count int `json:"count"`
	// Members are the first few.
	Members []Member `json:"members"`
	// nodes has every node on which one runs, once the nodes' groups are merged.
	nodes []string
}

// Member is one process. Its Rank counts only in a group that is Ranked.
type Member struct {
	Node string `json:"node"`
	PID  int    `json:"pid"`
	Rank int    `json:"rank"`
}

// maxGroups is how many groups a node reports and a report shows, so that it fits one screen.
const maxGroups = 12

// Merge joins like groups, and puts the odd ones last. Beyond a screenful it drops those in the middle.
func Merge(groups []Group) []Group {
	var merged []Group
	places := map[Kind]int{}
	for _, g := range groups {
		if _, known := places[g.Kind]; !known {
			places[g.Kind] = len(merged)
			merged = append(merged, Group{Kind: g.Kind})
		}
		into := &merged[places[g.Kind]]
		into.Count += g.Count
		into.Members = append(into.Members, g.Members[:min(len(g.Members), MaxNames-len(into.Members))]...)
		into.nodes = append(into.nodes, g.Members[0].Node)
	}
	slices.SortStableFunc(merged, func(a, b Group) int {
		return cmp.Or(a.oddness()-b.oddness(), b.Count-a.Count)
	})
	if len(merged) > maxGroups {
		merged = slices.Delete(merged, maxGroups/2, len(merged)-maxGroups/2)
	}
	return merged
}

// oddness puts a script's helpers before its ranks, and what cannot run after all else.
func (g Group) oddness() int {
	switch {
	case g.cannotRun():
		return 2
	case g.Ranked:
		return 1
	}
	return 0
}

func (g Group) cannotRun() bool { return g.State == Blocked || g.State == Stopped }

// Doing says what the group's processes are and do.
func (g Group) Doing() string {
	if g.Wait == "" {
		return g.Program + ", " + string(g.State)
	}
	return fmt.Sprintf("%s, %s (%s)", g.Program, g.State, g.Wait)
}

// Size counts the group's ranks or processes.
func (g Group) Size() string {
	switch {
	case g.Ranked && g.Count == 1:
		return "1 rank"
	case g.Ranked:
		return fmt.Sprintf("%d ranks", g.Count)
	case g.Count == 1:
		return "1 process"
	}
	return fmt.Sprintf("%d processes", g.Count)
}

func (g Group) String() string {
	if g.Count > len(g.Members) {
		return fmt.Sprintf("%s on %s: %s", g.Size(), List(slices.Compact(slices.Clone(g.nodes))), g.Doing())
	}
	var members []string
	for _, m := range g.Members {
		members = append(members, g.name(m))
	}
	return fmt.Sprintf("%s (%s): %s", g.Size(), List(members), g.Doing())
}

func (g Group) name(m Member) string {
	if g.Ranked {
		return fmt.Sprintf("rank %d on %s", m.Rank, m.Node)
	}
	return fmt.Sprintf("pid %d on %s", m.PID, m.Node)
}

// Groups merges those of all nodes.
func (s Survey) Groups() []Group {
	var all []Group
	for _, node := range s {
		all = append(all, node.Groups...)
	}
	return Merge(all)
}

// Report has a line for each group, and then names the nodes that are silent or lost. Each group is
// followed by what stacks has for its first member.
func (s Survey) Report(stacks Survey) (lines []string) {
	for _, g := range s.Groups() {
		lines = append(lines, g.String())
		for _, line := range stacks.output(g.Members[0]) {
			lines = append(lines, "    "+line)
		}
	}
	silent, lost := s.With(NoAnswer), s.With(Lost)
	if len(silent) > 0 {
		lines = append(lines, "no answer from "+List(silent))
	}
	if len(lost) > 0 {
		lines = append(lines, "the job has lost "+List(lost))
	}
	return lines
}

func (s Survey) output(m Member) []string {
	for _, node := range s {
		for _, out := range node.Outputs {
			if node.Name != m.Node || out.PID != m.PID {
				continue
			}
			if out.Failure != "" {
				return append(out.Lines, "stack-command "+out.Failure)
			}
			return out.Lines
		}
	}
	return nil
}

// Samples returns the pid of one process of each group, by node.
func (s Survey) Samples() map[string][]int {
	pids := map[string][]int{}
	for _, g := range s.Groups() {
		pids[g.Members[0].Node] = append(pids[g.Members[0].Node], g.Members[0].PID)
	}
	return pids
}

// Suspects names the nodes that a stall may be blamed on: those that do not answer, or else those of
// a group that stands out. It names none where all are alike, or where a lost node explains the stall.
func (s Survey) Suspects() []string {
	silent := s.With(NoAnswer)
	if len(silent) > 0 || len(s.With(Lost)) > 0 {
		return silent
	}
	if len(s) == 1 {
		return []string{s[0].Name}
	}
	groups := s.Groups()
	if len(groups) == 0 {
		return nil
	}
	odd := groups[len(groups)-1]
	outnumbered := slices.ContainsFunc(groups, func(g Group) bool { return g.Ranked && g.Count > odd.Count })
	nodes := slices.Compact(odd.nodes)
	if len(nodes) < len(s) && (outnumbered || odd.cannotRun()) {
		return nodes
	}
	return nil
}
