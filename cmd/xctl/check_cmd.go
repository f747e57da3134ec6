package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"xbatch/internal/cli"
	"xbatch/internal/lint"
	"xbatch/internal/policy"
	"xbatch/internal/proc"
	"xbatch/internal/settings"
	"xbatch/internal/slurmopt"
	"xbatch/internal/ui"
)

type checkCmd struct {
	Files []string `arg:"" optional:"" help:"Job scripts, policy files (*.toml) or directories of policy. Without any, the policy in effect."`
}

func (c checkCmd) Run(env proc.Env) error {
	var faults []error
	if len(c.Files) == 0 {
		faults = append(faults, cli.CheckPolicy(env))
	}
	for _, path := range c.Files {
		if info, err := os.Stat(path); strings.Contains(strings.ToLower(filepath.Base(path)), ".toml") || err == nil && info.IsDir() {
			faults = append(faults, checkPolicy(path))
		} else {
			faults = append(faults, checkScript(path, env))
		}
	}
	found := ui.Faults(errors.Join(faults...))
	for _, fault := range found {
		fmt.Println(fault)
	}
	if len(found) > 0 {
		return errFound
	}
	return nil
}

func checkPolicy(place string) error {
	paths, err := policy.List(place)
	faults := []error{err}
	if err == nil && len(paths) == 0 {
		say.Note(place + " holds no policy file")
	}
	var files []policy.File
	for _, path := range paths {
		file, err := policy.Read(path)
		files, faults = append(files, file), append(faults, err)
	}
	p, err := policy.Parse(files...)
	return errors.Join(append(faults, err, p.Check())...)
}

func checkScript(path string, env proc.Env) error {
	request, err := readScript(path, env)
	if request.Script == nil {
		return err
	}
	var faults []error
	for _, finding := range lint.Script(path, request) {
		faults = append(faults, errors.New(finding.String()))
	}
	if refused, ok := errors.AsType[*slurmopt.DirectiveError](err); ok {
		faults = append(faults, fmt.Errorf("%s:%d:1: %w", path, refused.Line, refused.Err))
	}
	set, err := settings.ParseDirectives(path, request.Header)
	if faults = append(faults, err); err == nil && len(set) > 0 {
		// The policy may supply what a directive needs. Its own faults are not this script's.
		if d, err := cli.DecideBatch(path, request, nil, env); err != nil {
			faults = append(faults, d.Check())
		}
	}
	return errors.Join(faults...)
}
