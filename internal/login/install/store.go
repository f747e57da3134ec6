// Package install keeps unpacked guards where compute nodes can run them.
//
// Each build has a directory named after its hash, with the guard and its gate in ARCH/ and
// the job's shims in bin/.
// Queued jobs name that directory, so nothing ever changes or removes one.
package install

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"xbatch/internal/linux"
	"xbatch/internal/slurm"
	"xbatch/templates"
)

// Guard is an unpacked guard that can be trusted.
type Guard struct {
	Dir string
	// Owner is its uid if another user could make Dir on a node that lacks it, and otherwise "".
	Owner string
}

// Prefix returns the installation that this program belongs to.
func Prefix() string {
	self, _ := os.Executable() // without /proc nothing is installed
	return filepath.Dir(filepath.Dir(self))
}

// Installed returns the store of an installation.
func Installed(prefix string) string { return filepath.Join(prefix, "libexec/xbatch/guards") }

// Open returns this build's guard from the first store that has it. Failing that, it unpacks the
// guard into the last store.
func Open(stores ...string) (Guard, error) {
	all := binaries()
	id, err := identify(all)
	if err != nil {
		return Guard{}, fmt.Errorf("cannot read the guard: %w", err)
	}
	last := stores[len(stores)-1]
	for _, store := range stores {
		guard, err := inspect(filepath.Join(store, id), all)
		if err == nil && store != "" {
			return guard, nil
		}
	}
	if last == "" {
		return Guard{}, errors.New("HOME is not set, so the guard has nowhere to go")
	}
	dir := filepath.Join(last, id)
	if _, err := os.Lstat(dir); err != nil {
		if err := unpack(dir, all); err != nil {
			return Guard{}, fmt.Errorf("cannot unpack the guard into %s: %w", last, err)
		}
	}
	guard, err := inspect(dir, all)
	if err != nil {
		return Guard{}, fmt.Errorf("%w: remove %s", err, dir)
	}
	return guard, nil
}

func inspect(dir string, all []binary) (Guard, error) {
	if strings.Contains(dir, ":") {
		return Guard{}, errors.New("a directory with a colon in its name cannot be on PATH")
	}
	trusted := []int{0, os.Getuid()}
	if self, err := os.Stat("/proc/self/exe"); err == nil {
		trusted = append(trusted, linux.Owner(self))
	}
	safe := func(info fs.FileInfo) bool {
		return slices.Contains(trusted, linux.Owner(info)) && info.Mode()&0o022 == 0
	}
	parts := []string{".", "bin", "bin/" + forwarder}
	for _, name := range shims {
		parts = append(parts, "bin/"+name)
	}
	for _, b := range all {
		parts = append(parts, b.arch, b.path())
	}
	var last fs.FileInfo
	for _, part := range parts {
		var err error
		last, err = os.Lstat(filepath.Join(dir, part))
		if err != nil {
			return Guard{}, err
		}
		if !safe(last) {
			return Guard{}, fmt.Errorf("another user could change %s", filepath.Join(dir, part))
		}
	}
	for above := filepath.Dir(dir); above != filepath.Dir(above); above = filepath.Dir(above) {
		info, err := os.Stat(above)
		if err != nil || !safe(info) {
			return Guard{dir, strconv.Itoa(linux.Owner(last))}, nil
		}
	}
	return Guard{Dir: dir}, nil
}

var (
	shims = []string{"srun", "scontrol", "squeue"}
	// forwarded are links to the forwarder.
	forwarded = []string{
		"sacct", "sacctmgr", "salloc", "sattach", "sbatch", "sbcast", "scancel", "scrontab",
		"sdiag", "sinfo", "sprio", "sreport", "sshare", "sstat", "strigger",
	}
)

const forwarder = ".forward"

// unpack makes dir appear whole or not at all, however many processes try at once.
func unpack(dir string, all []binary) error {
	// Compute nodes run the guard for every user of an installation.
	defer syscall.Umask(syscall.Umask(0o022))
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), ".unpacking-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	err = errors.Join(os.Chmod(draft, 0o755), write(filepath.Join(draft, "bin", slurm.ShimFile), strings.NewReader("")))
	for _, name := range shims {
		if err == nil {
			err = write(filepath.Join(draft, "bin", name), strings.NewReader(templates.Shim()))
		}
	}
	if err == nil {
		err = write(filepath.Join(draft, "bin", forwarder), strings.NewReader(templates.Forward()))
	}
	for _, name := range forwarded {
		if err == nil {
			err = os.Symlink(forwarder, filepath.Join(draft, "bin", name))
		}
	}
	for _, b := range all {
		if err == nil {
			err = b.copyTo(filepath.Join(draft, b.path()))
		}
	}
	if err != nil {
		return err
	}
	if err := os.Rename(draft, dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func (b binary) copyTo(path string) error {
	f, err := b.open()
	if err != nil {
		return err
	}
	defer f.Close()
	return write(path, f)
}

func write(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, content)
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}
