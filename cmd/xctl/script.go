package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/login/submit"
	"xbatch/internal/slurm"
	"xbatch/internal/slurm/options"
	"xbatch/rewrite"
)

// readScript reads a job script as `sbatch ./PATH` would. The request has no Script if the file
// cannot be read.
func readScript(path string, env job.Env) (rewrite.Request, error) {
	scanner := options.Offline(options.Sbatch)
	sbatch, err := slurm.Find("sbatch", env)
	if err == nil && slurm.IsConfigured(env) {
		scanner = sbatch.Scanner(options.Sbatch, env)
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
