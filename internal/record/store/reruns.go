package store

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"xbatch/internal/record"
)

// Reruns is the directory that has a file for each xctl rerun on one cluster.
type Reruns string

// RerunsOf returns that of a cluster.
func RerunsOf(dir, cluster string) Reruns {
	return Reruns(filepath.Join(filepath.Dir(string(For(dir, cluster, "0"))), ".reruns"))
}

// Read returns them in order. A damaged one is an error, since its tasks could otherwise run twice.
func (r Reruns) Read() (all []record.Rerun, faults error) {
	entries, err := os.ReadDir(string(r))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(string(r), entry.Name())
		if filepath.Ext(path) != ".json" {
			continue
		}
		rerun, err := readRerun(path)
		if err != nil {
			const format = "%s is damaged (%w): remove it, once its jobs have ended"
			faults = errors.Join(faults, fmt.Errorf(format, path, err))
			continue
		}
		all = append(all, rerun)
	}
	slices.SortFunc(all, func(a, b record.Rerun) int { return cmp.Compare(a.Number, b.Number) })
	return all, faults
}

func readRerun(path string) (rerun record.Rerun, err error) {
	file, err := openRegular(path, os.O_RDONLY)
	if err != nil {
		return rerun, err
	}
	defer file.Close()
	err = json.NewDecoder(io.LimitReader(file, maxSize)).Decode(&rerun)
	if err == nil && len(rerun.Parts) == 0 {
		return record.Rerun{}, errors.New("it names no job")
	}
	return rerun, err
}

// Lock waits for the turn of this process, which lasts until it exits or calls unlock.
func (r Reruns) Lock() (unlock func(), err error) {
	if err := os.MkdirAll(string(r), 0o700); err != nil {
		return nil, err
	}
	file, err := openRegular(filepath.Join(string(r), "lock"), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return nil, err
	}
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX) // where there are no locks, Add still lets only one through
	return func() { file.Close() }, nil
}

// Add stores a rerun. It fails with os.ErrExist if another has taken its number.
func (r Reruns) Add(rerun record.Rerun) error {
	rerun.Version = record.Version
	file, err := os.CreateTemp(string(r), "new")
	if err != nil {
		return err
	}
	defer os.RemoveAll(file.Name())
	if err := cmp.Or(json.NewEncoder(file).Encode(rerun), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Link(file.Name(), filepath.Join(string(r), fmt.Sprintf("%s.%d.json", rerun.Job, rerun.Number)))
}
