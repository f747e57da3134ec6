package report

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"xbatch/internal/record"
)

// Node is one that has been suspect in several jobs. The latest evidence has come at Last.
type Node struct {
	Name  string    `json:"node"`
	Jobs  int       `json:"jobs"`
	Users int       `json:"users"`
	Last  time.Time `json:"last"`
}

// suspect is a node against which a guard has found evidence. named counts all that it has found at once.
type suspect struct {
	node   string
	ground record.Ground
	at     moment
	named  int
}

// maxSuspects bounds those of one attempt, since any user can write an event.
const maxSuspects = 16

// suspectsIn takes what the guard goes by when it leaves a node out. A task's failure is not enough, since the
// rank that fails first is often the healthy one. Nor is a stall after which the job went on.
func suspectsIn(e record.Event) (all []suspect) {
	var ground record.Ground
	switch {
	case e.Kind == record.Blamed:
		ground = record.Ground(short(string(e.Ground)))
	case e.Kind == record.Stalled && e.Cause != "":
		ground = record.StandsOut
	case e.Kind == record.Unhealthy:
		ground = record.FailsCheck
	default:
		return nil
	}
	for _, node := range e.Suspects[:min(len(e.Suspects), maxSuspects)] {
		all = append(all, suspect{short(node), ground, momentOf(e.Time), len(e.Suspects)})
	}
	return all
}

// addSuspect keeps one ground for each node, and prefers one that rules it out.
func (a *attempt) addSuspect(s suspect) {
	i := slices.IndexFunc(a.suspects, s.isSameNode)
	switch {
	case i < 0 && len(a.suspects) < maxSuspects:
		a.suspects = append(a.suspects, s)
	case i >= 0 && s.ground.RulesOut():
		a.suspects[i] = s
	}
}

func (s suspect) isSameNode(other suspect) bool { return s.node == other.node }

func (s suspect) isDead() bool { return s.ground == record.NoAnswer || s.ground == record.Down }

// evidence is what one job has against nodes, once its own faults are left out.
func (h history) evidence() (all []suspect) {
	roams, last := h.roams(), h.last()
	for _, a := range h {
		hasMoved := last.node != "" && last.node != a.node
		for _, s := range a.suspects {
			switch {
			case s.isDead():
				all = append(all, s)
			case roams || a.nodes > 1 && s.named >= a.nodes: // what is wrong everywhere is the job's fault
			case a.nodes != 1 || hasMoved && s.ground.RulesOut():
				all = append(all, s)
			case hasMoved && h.hasFinished(): // only now does its failure on its only node prove anything
				s.at = last.ended
				all = append(all, s)
			}
		}
	}
	return all
}

// roams reports whether the job has had other suspects in another attempt, and so is itself at fault.
func (h history) roams() bool {
	var before []suspect
	for _, a := range h {
		living := slices.DeleteFunc(slices.Clone(a.suspects), suspect.isDead)
		if len(living) == 0 {
			continue
		}
		if before != nil && !slices.EqualFunc(before, living, suspect.isSameNode) {
			return true
		}
		before = living
	}
	return false
}

// charges gathers the evidence against each node, one job after another.
type charges map[string]*charge

type charge struct {
	jobs    int
	lastJob jobKey
	last    moment
	users   map[string]bool
	// wasRuledOut means that the fault was seen on the node itself, and not only in a program.
	wasRuledOut bool
}

func (all charges) add(h history, since moment) {
	for _, s := range h.evidence() {
		if s.at < since {
			continue
		}
		c := all[s.node]
		if c == nil {
			c = &charge{users: map[string]bool{}}
			all[s.node] = c
		}
		if c.lastJob != h[0].jobKey {
			c.jobs++
		}
		c.lastJob, c.last = h[0].jobKey, max(c.last, s.at)
		c.users[h[0].user] = true
		c.wasRuledOut = c.wasRuledOut || s.ground.RulesOut()
	}
}

// nodes leaves out a node on which only one user's programs have gone wrong.
func (all charges) nodes() []Node {
	nodes := []Node{}
	for name, c := range all {
		if len(c.users) > 1 || c.jobs > 1 && c.wasRuledOut {
			nodes = append(nodes, Node{name, c.jobs, len(c.users), c.last.time()})
		}
	}
	slices.SortFunc(nodes, func(a, b Node) int {
		return cmp.Or(b.Users-a.Users, b.Jobs-a.Jobs, strings.Compare(a.Name, b.Name))
	})
	return nodes
}
