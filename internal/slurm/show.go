package slurm

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Fields are the values that scontrol shows for one job, node or partition, or the configuration.
type Fields map[string]string

// Int returns a field as a number, or 0.
func (f Fields) Int(name string) int {
	n, _ := strconv.Atoi(f[name]) // UNLIMITED and N/A are 0
	return n
}

// Time returns a field as a time, or zero.
func (f Fields) Time(name string) time.Time { return parseTime(f[name]) }

// Has reports whether a field that is a list holds item, in any letter case.
func (f Fields) Has(name, item string) bool {
	for have := range strings.SplitSeq(f[name], ",") {
		if strings.EqualFold(strings.TrimSpace(have), item) {
			return true
		}
	}
	return false
}

// Show runs scontrol show. A value ends at its first space.
func (c Client) Show(what ...string) ([]Fields, error) {
	out, err := c.Run("scontrol", append([]string{"--oneliner", "show"}, what...)...)
	if err != nil {
		return nil, err
	}
	var all []Fields
	for line := range strings.Lines(out) {
		fields := Fields{}
		for word := range strings.FieldsSeq(line) {
			if name, value, ok := strings.Cut(word, "="); ok && fields[name] == "" {
				fields[name] = value
			}
		}
		if len(fields) > 1 {
			all = append(all, fields)
		}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("scontrol shows no %s", strings.Join(what, " "))
	}
	return all, nil
}

// Config returns the controller's configuration, with that of cgroup.conf.
func (c Client) Config() (Fields, error) {
	out, err := c.Run("scontrol", "show", "config")
	fields := Fields{}
	for line := range strings.Lines(out) {
		if name, value, ok := strings.Cut(line, " = "); ok {
			fields[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	return fields, err
}
