// Command xctl explains jobs, and checks scripts, policy and clusters.
package main

import (
	"errors"
	"os"

	"github.com/alecthomas/kong"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/guard"
	"xbatch/internal/ui"
	"xbatch/internal/xctl/rehearse"
)

const say ui.Printer = "xctl"

// errFound ends a command that has printed its own findings.
var errFound = errors.New("something is wrong")

type commands struct {
	Why        whyCmd        `cmd:"" help:"Explain why a job ended, and what to change."`
	Rerun      rerunCmd      `cmd:"" help:"Submit again what a job or an array has not finished."`
	Status     statusCmd     `cmd:"" help:"Show what a running job is doing on each node."`
	Checkpoint checkpointCmd `cmd:"" help:"Ask running jobs to save now, and then stop or requeue them."`
	Check      checkCmd      `cmd:"" help:"Check job scripts and policy files."`
	Review     reviewCmd     `cmd:"" help:"Show what a new policy or release changes for your site's scripts."`
	Report     reportCmd     `cmd:"" help:"Add up what the guard has done, or would have."`
	Doctor     doctorCmd     `cmd:"" help:"Say which features work on this cluster."`
	Rehearse   rehearseCmd   `cmd:"" help:"Try a script's checkpointing on this machine, without Slurm."`
	Version    versionCmd    `cmd:"" help:"Print the version of xbatch, and its commit."`
	Unpack     unpackCmd     `cmd:"" help:"Unpack the guard into this installation." hidden:""`
}

func main() {
	if guard.Invoked() { // a build without an embedded guard uses a copy of itself
		linux.Exit(guard.Main(os.Args[1:]))
	}
	if rehearse.Invoked() {
		linux.Exit(rehearse.StandIn())
	}
	parser := kong.Must(&commands{Rehearse: rehearseCmd{Plugins: settingFlags()}},
		kong.Name("xctl"),
		kong.Description("The companion of xbatch and xrun."),
		kong.WithHyphenPrefixedParameters(true), // as in --flags '-p gpu'
	)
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
	if err := ctx.Run(job.Env(os.Environ())); err != nil {
		if !errors.Is(err, errFound) {
			say.Errors(err)
		}
		os.Exit(1)
	}
}
