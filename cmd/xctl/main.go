// Command xctl explains jobs, and checks scripts, policy and clusters.
package main

import (
	"errors"
	"os"

	"github.com/alecthomas/kong"

	"xbatch/internal/guard"
	"xbatch/internal/proc"
	"xbatch/internal/rehearse"
	"xbatch/internal/ui"
)

const say ui.Printer = "xctl"

// errFound ends a command that has printed its own findings.
var errFound = errors.New("something is wrong")

type commands struct {
	Why      whyCmd      `cmd:"" help:"Explain why a job ended, and what to change."`
	Check    checkCmd    `cmd:"" help:"Check job scripts and policy files."`
	Doctor   doctorCmd   `cmd:"" help:"Say which features work on this cluster."`
	Rehearse rehearseCmd `cmd:"" help:"Try a script's checkpointing on this machine, without Slurm."`
	Version  versionCmd  `cmd:"" help:"Print the version of xbatch."`
	Unpack   unpackCmd   `cmd:"" help:"Unpack the guard into this installation." hidden:""`
}

func main() {
	if guard.Invoked() { // a build without an embedded guard uses a copy of itself
		guard.Main(os.Args[1:]).Exit()
	}
	if rehearse.Invoked() {
		rehearse.StandIn().Exit()
	}
	parser := kong.Must(new(commands), kong.Name("xctl"), kong.Description("The companion of xbatch and xrun."))
	args := os.Args[1:]
	switch {
	case len(args) == 0:
		args = []string{"--help"}
	case args[0] == "help":
		args = append(args[1:], "--help")
	case args[0] == "--version":
		args = []string{"version"}
	}
	ctx, err := parser.Parse(args)
	if err != nil {
		say.Errors(err)
		say.Hint("xctl --help lists the commands")
		os.Exit(2)
	}
	if err := ctx.Run(proc.Env(os.Environ())); err != nil {
		if !errors.Is(err, errFound) {
			say.Errors(err)
		}
		os.Exit(1)
	}
}
