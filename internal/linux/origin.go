package linux

import (
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"xbatch/internal/job"
)

const (
	// originVariable carries the probe's answer from a launcher to the guard.
	originVariable = "XBATCH_ORIGIN"
	// siteVariable is set if a site's plugin has added lines above the launcher. It holds the
	// functions, traps and plain variables that those have made.
	siteVariable = "XBATCH_SITE"
)

// launcherSets are the variables that every launcher changes.
var launcherSets = []string{"_", "SHLVL", "LC_ALL", "GODEBUG", "GOMAXPROCS", "GOGC", "GOMEMLIMIT", siteVariable}

// Origin is what a launcher was started with. Both bash and Go's runtime lose parts of it.
type Origin struct {
	Env     job.Env
	Ignored job.SignalSet
	// SiteCode is shell code that gives the script what a site's own lines have defined.
	SiteCode string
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
	ignored := job.ParseSignalSet(string(status), "SigIgn")
	ignored &^= job.SetOf(syscall.SIGQUIT) // bash ignores that for its own sake
	was := strings.Split(strings.TrimSuffix(string(environ), "\x00"), "\x00")
	changes := strings.Join(difference(was, os.Environ()), "\x00")
	return fmt.Sprintf("ok %x %s", uint64(ignored), base64.RawURLEncoding.EncodeToString([]byte(changes))), nil
}

// difference lists what turns now back into was: NAME removes a variable and NAME=value sets it.
func difference(was, now job.Env) []string {
	// bash changes these two again for each command.
	always := []string{"_", "SHLVL"}
	changes := slices.Clone(always)
	inWas, inNow := setOf(was), setOf(now)
	for _, entry := range now {
		name, _, _ := strings.Cut(entry, "=")
		if !inWas[entry] {
			changes = append(changes, name)
		}
	}
	for _, entry := range was {
		name, _, isVariable := strings.Cut(entry, "=")
		if isVariable && (!inNow[entry] || slices.Contains(always, name)) {
			changes = append(changes, entry)
		}
	}
	return changes
}

func setOf(env job.Env) map[string]bool {
	set := make(map[string]bool, len(env))
	for _, entry := range env {
		set[entry] = true
	}
	return set
}

// Restore returns the origin of the launcher that became this process, whose environment is env.
// Without word from a launcher it returns env itself and an error.
func Restore(env job.Env) (Origin, error) {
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
	if code, added := env.Lookup(siteVariable); added { // what those lines export is for the script
		o.SiteCode = code
		all = slices.DeleteFunc(all, func(change string) bool {
			name, _, _ := strings.Cut(change, "=")
			return !slices.Contains(launcherSets, name)
		})
	}
	firstSet := slices.IndexFunc(all, func(change string) bool { return strings.Contains(change, "=") })
	if firstSet < 0 {
		firstSet = len(all)
	}
	o.Env = o.Env.Without(all[:firstSet]...).With(all[firstSet:]...)
	o.Ignored = job.SignalSet(ignored)
	return o, nil
}
