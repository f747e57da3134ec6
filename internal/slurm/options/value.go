package options

import (
	"strconv"
	"strings"
	"time"
)

// TimeLimit reads a value of --time. It returns 0 for no limit, or one that it cannot read.
func TimeLimit(value string) time.Duration {
	const day = 24 * time.Hour
	var units []time.Duration
	switch {
	case strings.Contains(value, "-"):
		units = []time.Duration{day, time.Hour, time.Minute, time.Second}
	case strings.Count(value, ":") == 2:
		units = []time.Duration{time.Hour, time.Minute, time.Second}
	default:
		units = []time.Duration{time.Minute, time.Second}
	}
	var limit time.Duration
	for i, field := range strings.Split(strings.Replace(value, "-", ":", 1), ":") {
		n, err := strconv.ParseUint(field, 10, 24)
		if err != nil || i == len(units) || n > uint64(100*365*day/units[i]) {
			return 0
		}
		limit += time.Duration(n) * units[i]
	}
	// Slurm counts in whole minutes, rounding up.
	return (limit + time.Minute - 1).Truncate(time.Minute)
}

// WarningSignal returns the signal's name or number in a value of --signal, and whether it goes
// to the batch script rather than to steps.
func WarningSignal(value string) (signal string, toScript bool) {
	value, _, _ = strings.Cut(value, "@")
	if targets, rest, ok := strings.Cut(value, ":"); ok {
		return rest, strings.ContainsAny(targets, "Bb")
	}
	return value, false
}

// ExpandPattern replaces each %x in the name of an output file with what lookUp gives for the
// letter, zero-padded where the pattern says. It keeps the ones that lookUp does not know.
func ExpandPattern(pattern string, lookUp func(letter byte) (string, bool)) string {
	if strings.Contains(pattern, `\`) { // turns all patterns off
		return strings.ReplaceAll(pattern, `\`, "")
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(pattern, "%")
		out.WriteString(before)
		rest := strings.TrimLeft(after, "0123456789")
		if !found || rest == "" {
			return out.String() + pattern[len(before):]
		}
		digits := after[:len(after)-len(rest)]
		value, known := lookUp(rest[0])
		switch {
		case rest[0] == '%':
			out.WriteByte('%')
		case !known:
			out.WriteString("%" + digits + rest[:1])
		default:
			width, _ := strconv.Atoi(digits) // no digits, no padding
			if _, err := strconv.Atoi(value); err == nil {
				out.WriteString(strings.Repeat("0", max(0, min(width, 10)-len(value))))
			}
			out.WriteString(value)
		}
		pattern = rest[1:]
	}
}

// PatternUses reports whether the name of an output file holds %x for any x in letters.
func PatternUses(pattern, letters string) bool {
	used := false
	ExpandPattern(pattern, func(letter byte) (string, bool) {
		used = used || strings.IndexByte(letters, letter) >= 0
		return "", false
	})
	return used
}
