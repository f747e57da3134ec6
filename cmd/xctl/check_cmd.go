package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/login/check"
	"xbatch/internal/login/cli"
	"xbatch/internal/login/install"
	"xbatch/internal/login/policy"
	"xbatch/internal/settings"
	"xbatch/internal/slurm/options"
	"xbatch/internal/ui"
)

type checkCmd struct {
	Files []string `arg:"" optional:"" help:"Job scripts, *.toml policies or directories. Default: your policy."`
}

func (c checkCmd) Run(env job.Env) error {
	var faults []error
	if len(c.Files) == 0 {
		p, err := cli.LoadPolicy(env)
		faults = append(faults, err, p.Check(), cli.CheckSharedPolicy(env))
		for _, sentence := range p.Replaced { // which may well be meant
			fmt.Println("note:", sentence)
		}
	}
	for _, path := range c.Files {
		info, err := os.Stat(path)
		switch {
		case err == nil && info.IsDir():
			faults = append(faults, checkDirectory(path, env))
		case strings.Contains(strings.ToLower(filepath.Base(path)), ".toml"):
			faults = append(faults, checkPolicy(path))
		default:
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

func checkDirectory(dir string, env job.Env) error {
	scripts, err := check.FindScripts(dir)
	policies, _ := policy.List(dir) // checkPolicy reports the error
	if err == nil && len(scripts)+len(policies) == 0 {
		say.Note(dir + " holds no job script or policy file")
	}
	faults := []error{err, checkPolicy(dir)}
	for _, script := range scripts {
		faults = append(faults, checkScript(script, env))
	}
	return errors.Join(faults...)
}

func checkPolicy(place string) error {
	paths, err := policy.List(place)
	faults := []error{err, policy.CheckAccess(install.Prefix(), place)}
	var files []policy.File
	for _, path := range paths {
		file, err := policy.Read(path)
		files, faults = append(files, file), append(faults, err)
	}
	p, err := policy.Parse(files...)
	return errors.Join(append(faults, err, p.Check())...)
}

func checkScript(path string, env job.Env) error {
	request, err := readScript(path, env)
	if request.Script == nil {
		return err
	}
	var faults []error
	for _, finding := range check.Script(path, request) {
		faults = append(faults, errors.New(finding.String()))
	}
	if refused, ok := errors.AsType[*options.DirectiveError](err); ok {
		faults = append(faults, fmt.Errorf("%s:%d:1: %w", path, refused.Line, refused.Err))
	}
	set, err := settings.ParseDirectives(path, request.Header)
	faults = append(faults, err)
	if err == nil {
		// The policy may supply what a directive needs. Its own faults are not this script's.
		d, err := cli.DecideBatch(path, request, nil, env)
		if err != nil && len(set) > 0 {
			faults = append(faults, d.Check())
		}
		if err == nil {
			for _, note := range d.Notes(request) {
				fmt.Printf("note: %s: %s\n", path, note)
			}
		}
		for _, finding := range check.Resume(path, request, d.Settings) {
			faults = append(faults, errors.New(finding.String()))
		}
	}
	return errors.Join(faults...)
}
