package policy

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"xbatch/internal/shell"
)

// CheckAccess reports what other users could not read of the policy at place, if that is meant for them. So is
// whatever lies in a site's place, or is checked by root. Its owner can read it, and would not notice.
func CheckAccess(prefix, place string) error {
	paths, _ := List(place)        // whoever reads it reports the error
	full, _ := filepath.Abs(place) // without a working directory it is in no site's place
	sites := SitePlaces(prefix)
	site := slices.IndexFunc(sites, func(dir string) bool { return dir == full || dir == filepath.Dir(full) })
	switch {
	case site >= 0:
		paths = append(paths, sites[site], filepath.Dir(sites[site]))
	case os.Geteuid() != 0:
		return nil
	case len(paths) > 0 && paths[0] != place:
		paths = append(paths, place)
	}
	var faults []error
	for _, path := range paths {
		faults = append(faults, checkMode(path))
	}
	return errors.Join(faults...)
}

func checkMode(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return nil
	}
	needed := fs.FileMode(0o004)
	if info.IsDir() {
		needed = 0o005
	}
	if info.Mode()&needed == needed {
		return nil
	}
	const format = "%s: it has mode %o, so other users cannot read this policy: run chmod o+rX %s"
	return fmt.Errorf(format, path, info.Mode().Perm(), shell.Quote(path))
}
