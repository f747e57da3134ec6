package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"xbatch/internal/settings"
)

// MaxSize bounds the lines of a job's settings, in bytes. Linux starts no program with a variable of over
// 128 KiB, which holds 98 kB once they are packed. The rest is for what the guard and a step add.
const MaxSize = 90_000

// CheckSize refuses settings that could not travel in a variable, and names the largest. origin says where
// a setting got its value, or "" for one that no assignment gives.
func (p Plan) CheckSize(origin func(name string) string) error {
	chosen := Plan{Settings: p.Settings, Job: Job{SrunFlags: p.Job.SrunFlags, Options: p.Job.Options}}
	lines := chosen.Lines()
	if len(strings.Join(lines, "\n")) <= MaxSize {
		return nil
	}
	longest := slices.MaxFunc(lines, func(a, b string) int { return len(a) - len(b) })
	name, value, _ := strings.Cut(longest, "=")
	where := cmp.Or(origin(name), "the policy")
	switch name {
	case optionsField:
		where, name = "the environment", settings.OptionsVariable
	case srunFlagsField:
		name = "srun"
	}
	return fmt.Errorf("%s: %s takes %d kB, and the settings of a job may take %d kB in all: "+
		"shorten it, as with one * for like names", where, name, (len(value)+500)/1000, MaxSize/1000)
}
