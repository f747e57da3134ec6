package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"xbatch/internal/proc"
	"xbatch/internal/slurm"
	"xbatch/internal/slurmopt"
	"xbatch/internal/submit"
	"xbatch/rewrite"
)

// readScript reads a job script as `sbatch ./PATH` would. The request has no Script if the file
// cannot be read.
func readScript(path string, env proc.Env) (rewrite.Request, error) {
	// Without Slurm an unknown option may be a plugin's.
	scanner := slurmopt.Scanner{Command: slurmopt.Sbatch, Resolve: func(name string) (string, slurmopt.Arity, bool) {
		return name, slurmopt.Optional, slurmopt.Slip(slurmopt.Sbatch, name) == ""
	}}
	if sbatch, err := slurm.Find("sbatch", env); err == nil && slurm.IsConfigured(env) {
		scanner = sbatch.Scanner(slurmopt.Sbatch, env)
	}
	operand := path
	if !strings.HasPrefix(path, "/") {
		operand = "./" + path
	}
	line, _ := scanner.ScanLine([]string{operand}) // it holds no option
	source, err := submit.Read(line, env)
	if err != nil {
		return rewrite.Request{}, fmt.Errorf("%s: cannot read this script: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	return rewrite.Read(scanner, line, source.Script, env.Lookup)
}
