package slurm

import (
	"errors"
	"slices"
	"strings"
)

// Hosts expands a list such as n[1-4]. It costs no request.
func (c Client) Hosts(list string) ([]string, error) {
	if !strings.ContainsAny(list, "[,") {
		return strings.Fields(list), nil
	}
	out, err := c.Run("scontrol", "show", "hostnames", list)
	return strings.Fields(out), err
}

// List is the inverse of Hosts. Slurm takes the long form too.
func (c Client) List(names []string) string {
	long := strings.Join(names, ",")
	if len(names) < 2 {
		return long
	}
	short, err := c.Run("scontrol", "show", "hostlist", long)
	if err != nil || len(strings.Fields(short)) != 1 {
		return long
	}
	return strings.TrimSpace(short)
}

// Nodes names those that a running job has now.
func (c Client) Nodes(address string) ([]string, error) {
	list, err := c.Run("squeue", "--noheader", "--all", "--jobs="+address, "--format=%N")
	words := strings.Fields(list)
	if err != nil || len(words) != 1 {
		return nil, errors.Join(err, errors.New("squeue does not name the job's nodes"))
	}
	return c.Hosts(words[0])
}

// Drained names those nodes in the lists that Slurm is draining, as far as it says.
func (c Client) Drained(lists []string) []string {
	nodes := "--nodes=" + strings.Join(lists, ",")
	out, _ := c.Run("sinfo", "--noheader", "--all", "--Node", nodes, "--states=drain", "--format=%N|")
	var names []string
	for _, row := range Rows(out, 2) {
		names = append(names, row[0])
	}
	slices.Sort(names)
	return slices.Compact(names) // there is a line for each of its partitions
}
