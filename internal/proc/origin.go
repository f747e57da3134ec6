package proc

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const (
	// originVariable carries the probe's answer from a launcher to the guard.
	originVariable = "XBATCH_ORIGIN"
	// A launcher that needs no probe sends copyMark, its status and each variable, with a separator.
	copyMark, separator = "copy", "\x1e"
)

// Origin is what a launcher was started with. Both bash and Go's runtime lose parts of it.
type Origin struct {
	Env     Env
	Ignored SignalSet
}

// Probe describes the origin of the launcher with that pid, which started this process. To stay
// small it lists only the variables that bash has changed.
func Probe(pid string) (string, error) {
	environ, err := ReadKernel("/proc/" + pid + "/environ")
	if err != nil {
		return "", err
	}
	status, err := ReadKernel("/proc/" + pid + "/status")
	if err != nil {
		return "", err
	}
	ignored := ignoredIn(string(status))
	changes := difference(strings.Split(strings.TrimSuffix(string(environ), "\x00"), "\x00"), os.Environ())
	return fmt.Sprintf("ok %x %s", uint64(ignored), base64.RawURLEncoding.EncodeToString([]byte(strings.Join(changes, "\x00")))), nil
}

// ignoredIn reads a launcher's status. bash ignores QUIT for its own sake.
func ignoredIn(status string) SignalSet {
	return ParseSignalSet(status, "SigIgn") &^ SetOf(syscall.SIGQUIT)
}

// difference lists what turns now back into was: NAME removes a variable and NAME=value sets it.
func difference(was, now Env) []string {
	// bash changes these two again for each command.
	changes := []string{"_", "SHLVL"}
	seen := make(map[string]int, len(was))
	for _, entry := range was {
		seen[entry] |= 1
	}
	for _, entry := range now {
		if seen[entry] |= 2; seen[entry] == 2 {
			name, _, _ := strings.Cut(entry, "=")
			changes = append(changes, name)
		}
	}
	for _, entry := range was {
		if strings.Contains(entry, "=") && (seen[entry] == 1 || is(entry, "_") || is(entry, "SHLVL")) {
			changes = append(changes, entry)
		}
	}
	return changes
}

// Restore returns the origin of the launcher that became this process, whose environment is env.
// Without word from a launcher it returns env itself and an error.
func Restore(env Env) (Origin, error) {
	if parts := strings.Split(env.Get(originVariable), separator); len(parts) > 1 && parts[0] == copyMark {
		return Origin{parts[2:], ignoredIn(parts[1])}, nil
	}
	fields := strings.SplitN(env.Get(originVariable), " ", 3)
	o := Origin{Env: env.Without(originVariable)}
	if len(fields) != 3 {
		return o, errors.New("no launcher started this guard")
	}
	ignored, err := strconv.ParseUint(fields[1], 16, 64)
	changes, decodeErr := base64.RawURLEncoding.DecodeString(fields[2])
	if err := errors.Join(err, decodeErr); err != nil {
		return o, err
	}
	all := strings.Split(string(changes), "\x00")
	firstSet := slices.IndexFunc(all, func(change string) bool { return strings.Contains(change, "=") })
	if firstSet < 0 {
		firstSet = len(all)
	}
	return Origin{o.Env.Without(all[:firstSet]...).With(all[firstSet:]...), SignalSet(ignored)}, nil
}
