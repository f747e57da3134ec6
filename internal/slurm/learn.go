package slurm

import (
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/slurm/options"
)

// Scanner returns a scanner for args that queries p about any long option that it cannot place.
func (p Program) Scanner(command options.Command, env job.Env) options.Scanner {
	type answer struct {
		name  string
		arity options.Arity
		ok    bool
	}
	known := map[string]answer{}
	return options.Scanner{Command: command, Resolve: func(spelling string) (string, options.Arity, bool) {
		a, queried := known[spelling]
		if !queried {
			a.name, a.arity, a.ok = p.learn(spelling, env)
			known[spelling] = a
		}
		return a.name, a.arity, a.ok
	}}
}

// learn gives p the option alone. With no script or command nothing can be submitted, and the
// complaint tells whether the option wants a value. A plugin's help text would not.
func (p Program) learn(spelling string, env job.Env) (string, options.Arity, bool) {
	client := Client{env.With("LC_ALL=C"), 30 * time.Second}
	_, stderr, _ := client.capture(p, []string{"--" + spelling}) // it always fails
	if before, _, found := strings.Cut(stderr, "' requires an argument"); found {
		return before[strings.LastIndex(before, "'--")+len("'--"):], options.Required, strings.Contains(before, "'--")
	}
	accepted := strings.Contains(stderr, "No command given") || strings.Contains(stderr, "Batch script is empty")
	return spelling, options.Optional, accepted
}
