// Package daemon is the tasks' side of a daemon step.
package daemon

import (
	"fmt"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/settings"
)

// Probe tries ready-command until it succeeds or ready-timeout has passed.
func Probe(s settings.Settings, env job.Env) error {
	said := ""
	deadline := time.Now().Add(s.ReadyTimeout)
	for pause := 20 * time.Millisecond; time.Now().Before(deadline); pause = min(2*pause, time.Second) {
		lines, err := linux.Command{Argv: linux.Shell(s.ReadyCommand), Env: env, Limit: time.Until(deadline)}.Run()
		if err == nil {
			return nil
		}
		if len(lines) > 0 {
			said = ", and last said: " + strings.TrimSpace(lines[len(lines)-1])
		}
		time.Sleep(min(pause, time.Until(deadline)))
	}
	return fmt.Errorf("ready-command still fails after %s%s", settings.FormatDuration(s.ReadyTimeout), said)
}
