package slurm

import (
	"math/rand/v2"
	"strconv"
	"strings"
)

// newSeparator returns what no user's text holds, though that may hold any character.
func newSeparator() string { return "|" + strconv.FormatUint(rand.Uint64(), 10) + "|" }

// columns queries squeue for the jobs with that id, and returns the exact value of each column by JobId.
// A column that this release does not know is empty.
func (c Client) columns(id string, names ...string) (map[string]Fields, error) {
	separator := newSeparator()
	format := "JobId:" + separator
	for _, name := range names {
		format += "," + name + ":" + separator
	}
	out, err := c.Run("squeue", "--noheader", "--all", "--states=all", "--jobs="+id, "--Format="+format)
	rows := map[string]Fields{}
	for values := strings.Split(out, separator); len(values) > len(names); values = values[1+len(names):] {
		row := Fields{}
		for i, name := range names {
			row[name] = values[1+i]
		}
		// The end of the last row stands before the id, or a wrapper's banner does.
		rows[values[0][strings.LastIndex(values[0], "\n")+1:]] = row
	}
	return rows, err
}

// Accounts queries sacct for the jobs and steps with that id, with a row for each time that one has run.
func (c Client) Accounts(id string, columns []string) (rows []Fields, err error) {
	separator := newSeparator()
	out, err := c.Run("sacct", "--noheader", "--parsable", "--duplicates", "--delimiter="+separator, "--jobs="+id,
		"--format="+strings.Join(columns, ","))
	for values := strings.Split(out, separator); len(values) > len(columns); values = values[len(columns):] {
		values[0] = values[0][strings.LastIndex(values[0], "\n")+1:]
		row := make(Fields, len(columns))
		for i, name := range columns {
			row[name] = values[i]
		}
		rows = append(rows, row)
	}
	return rows, err
}
