package policy

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hashicorp/go-multierror"

	"xbatch/internal/login/install"
	shipped "xbatch/policy.d"
)

// PathVariable lists more policy directories or files, separated by colons.
const PathVariable = "XBATCH_POLICY_PATH"

// maxFileSize bounds a policy file, which every submission has to read.
const maxFileSize = 1 << 20

const builtIn = "built-in/"

// File is one policy file.
type File struct {
	Path string
	Data []byte
}

// SitePlaces lists where every user's policy is sought. prefix is the installation's.
func SitePlaces(prefix string) []string {
	return []string{filepath.Join(prefix, "etc/xbatch/policy.d"), "/etc/xbatch/policy.d"}
}

// Places lists where this user's policy is sought, in order.
func Places(prefix string, getenv func(string) string) []string {
	places := SitePlaces(prefix)
	config := install.Config.Dir(getenv)
	if config != "" {
		places = append(places, filepath.Join(config, "policy.d"))
	}
	return places
}

// Load reads the built-in policy, then the places that exist, then those in path, which must.
// Its error lists every fault.
func Load(places []string, path string) (Policy, error) {
	files, replaced, err := gather(places, path)
	p, parseErr := Parse(files...)
	p.Replaced = replaced
	return p, multierror.Append(err, parseErr).ErrorOrNil()
}

// BuiltIn returns the built-in policy alone.
func BuiltIn() Policy {
	p, _ := Load(nil, "") // a test keeps it sound
	return p
}

func gather(places []string, path string) (files []File, replaced []string, err error) {
	var faults *multierror.Error
	paths, _ := fs.Glob(shipped.Files, "*.toml") // the pattern is well formed
	for i := range paths {
		paths[i] = builtIn + paths[i]
	}
	named := slices.DeleteFunc(filepath.SplitList(path), func(place string) bool { return place == "" })
	for i, place := range slices.Concat(places, named) {
		if !filepath.IsAbs(place) {
			err := fmt.Errorf("%s: %q is a relative path: give it in full", PathVariable, place)
			faults = multierror.Append(faults, err)
			continue
		}
		found, err := List(place)
		// sudo can leave HOME pointing at another user's closed directory.
		_, statErr := os.Stat(place)
		isRequired := i >= len(places)
		if err != nil && (isRequired || statErr == nil) {
			faults = multierror.Append(faults, err)
		}
		for _, path := range found {
			old := slices.IndexFunc(paths, func(old string) bool { return filepath.Base(old) == filepath.Base(path) })
			if old >= 0 {
				if paths[old] != path {
					replaced = append(replaced, path+" replaces "+paths[old]+", which has the same name")
				}
				paths = slices.Delete(paths, old, old+1)
			}
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		var (
			file = File{Path: path}
			err  error
		)
		if name, ok := strings.CutPrefix(path, builtIn); ok {
			file.Data, err = shipped.Files.ReadFile(name)
		} else {
			file, err = Read(path)
		}
		if err != nil {
			faults = multierror.Append(faults, err)
			continue
		}
		files = append(files, file)
	}
	return files, replaced, faults.ErrorOrNil()
}

// List returns the policy files in a directory, by name, or the one file that place is.
func List(place string) ([]string, error) {
	entries, err := os.ReadDir(place)
	if errors.Is(err, syscall.ENOTDIR) {
		return []string{place}, nil
	}
	if err != nil {
		return nil, unreadable(place, err)
	}
	var paths []string
	for _, entry := range entries {
		// Editors and macOS leave files that start with a dot.
		name := entry.Name()
		if strings.EqualFold(filepath.Ext(name), ".toml") && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(place, name))
		}
	}
	return paths, nil
}

// Read reads one policy file.
func Read(path string) (File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a FIFO must not hang us
	if err != nil {
		return File{}, unreadable(path, err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return File{}, unreadable(path, err)
	}
	if len(data) > maxFileSize {
		return File{}, fmt.Errorf("%s: a policy file may hold 1 MiB at most: split it", path)
	}
	info, err := f.Stat()
	if err == nil && info.Mode()&fs.ModeNamedPipe != 0 && len(data) == 0 {
		return File{}, fmt.Errorf("%s: this policy is a pipe that nothing has written to: make it a file", path)
	}
	return File{path, data}, nil
}

func unreadable(path string, err error) error {
	return fmt.Errorf("%s: cannot read this policy: %w", path, cmp.Or(errors.Unwrap(err), err))
}
