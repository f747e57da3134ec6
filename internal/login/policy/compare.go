package policy

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"xbatch/internal/settings"
	"xbatch/internal/slurm/options"
)

// comparisons is the value of a key that is a number. All the bounds of any one item must hold.
type comparisons [][]bound

type bound struct {
	operator string
	number   int64
}

var boundSyntax = regexp.MustCompile(`^[\s,]*(<=|>=|==|!=|<|>|=|)\s*([^\s,<>=!]+)[\s,]*`)

// parseComparisons reads items such as 4, ">= 4" and ">1h, <=24h".
func parseComparisons(key string, items []string) (all comparisons, err error) {
	for _, item := range items {
		var bounds []bound
		for rest := item; rest != "" || bounds == nil; {
			found := boundSyntax.FindStringSubmatch(rest)
			if found == nil {
				return nil, fmt.Errorf(`%q is not a comparison: write it like "4", ">= 4" or "> 1, <= 8"`, item)
			}
			b := bound{operator: found[1]}
			b.number, err = parseNumber(key, found[2])
			if err != nil {
				return nil, err
			}
			bounds, rest = append(bounds, b), rest[len(found[0]):]
		}
		all = append(all, bounds)
	}
	return all, nil
}

func parseNumber(key, text string) (int64, error) {
	if key == "time" {
		length, err := settings.ParseDuration(text)
		return int64(length), err
	}
	var n int
	err := settings.Count(&n).Set(text)
	return int64(n), err
}

// hold tests a job's value, as Slurm spells it. One that is not known meets no bound.
func (c comparisons) hold(key, value string) bool {
	n, err := strconv.ParseInt(value, 10, 64)
	if key == "time" && value != "" {
		n, err = cmp.Or(int64(options.TimeLimit(value)), math.MaxInt64), nil
	}
	return err == nil && slices.ContainsFunc(c, func(bounds []bound) bool {
		return !slices.ContainsFunc(bounds, func(b bound) bool { return !b.holds(n) })
	})
}

func (b bound) holds(n int64) bool {
	switch {
	case n < b.number:
		return b.operator == "<" || b.operator == "<=" || b.operator == "!="
	case n > b.number:
		return b.operator == ">" || b.operator == ">=" || b.operator == "!="
	}
	return b.operator != "<" && b.operator != ">" && b.operator != "!="
}
