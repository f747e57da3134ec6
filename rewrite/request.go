// Package rewrite turns a submission and its plan into what Slurm is given. It does no I/O and
// reads no clock, so the same input always gives the same script.
package rewrite

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"xbatch/internal/slurm/options"
)

// Request is a submission as sbatch would read it.
type Request struct {
	Script []byte
	// Header is the comments above the script's first command. The text of --wrap has none.
	Header []string
	// Given is every option that the user gave in any way. The first component's win.
	Given           options.Flags
	foreign         options.Foreign
	wrapped         bool
	IsHeterogeneous bool
}

var errLongHeader = fmt.Errorf(
	"xbatch reads %d lines of comments at most before the first command: move the rest down", options.MaxHeader)

// Wrap returns the script that sbatch makes of --wrap.
func Wrap(command string) []byte {
	return []byte("#!/bin/sh\n# This script was created by sbatch --wrap.\n\n" + command + "\n")
}

// Read gathers the options of a submission. It fails for a script that sbatch would refuse.
func Read(scanner options.Scanner, line options.Line, script []byte, env options.Environment) (Request, error) {
	r := Request{Script: script, wrapped: line.Flags().Has("wrap")}
	directives := []options.Flags{nil}
	if !r.wrapped {
		if err := check(script); err != nil {
			return r, err
		}
		r.Header = options.Header(script)
		if len(r.Header) > options.MaxHeader {
			return r, &options.DirectiveError{Line: len(r.Header), Err: errLongHeader}
		}
		var err error
		directives, err = scanner.Directives(r.Header)
		if err != nil {
			return r, err
		}
	}
	r.IsHeterogeneous = len(line.Components) > 1 || len(directives) > 1
	for _, component := range line.Components[1:] {
		r.Given = append(r.Given, component.Flags...)
	}
	r.Given = slices.Concat(slices.Concat(directives[1:]...), r.Given, directives[0])
	above := slices.Concat(options.FromEnvironment(options.Sbatch, env), line.Components[0].Flags)
	if !r.wrapped && !r.Given.Has("ignore-pbs") && !above.Has("ignore-pbs") {
		r.foreign = options.FindForeign(script)
	}
	r.Given = slices.Concat(r.Given, r.foreign.Flags(), above)
	return r, nil
}

func check(script []byte) error {
	switch {
	case !bytes.HasPrefix(script, []byte("#!")):
		return errors.New("the script does not start with a #! line")
	case bytes.IndexByte(script, 0) >= 0:
		return errors.New("the script holds a NUL character")
	case bytes.Contains(script, []byte("\r\n")):
		return errors.New("the script has Windows line ends")
	}
	return nil
}

// Args returns sbatch's arguments for a generated script that is stored at path. added come from Inject.
func Args(line options.Line, added options.Flags, path string) []string {
	wraps := slices.DeleteFunc(line.Flags(), func(f options.Flag) bool { return f.Name != "wrap" })
	operands := line.Operands()
	args := options.Without(line.Args[:len(line.Args)-len(operands)], wraps)
	end := len(args)
	if end > 0 && args[end-1] == "--" {
		end--
	}
	args = append(slices.Insert(args, end, added.Winners().Words()...), path)
	if len(operands) > 0 {
		args = append(args, operands[1:]...)
	}
	return args
}
