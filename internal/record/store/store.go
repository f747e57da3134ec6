// Package store keeps the records of jobs in files.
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
	"strings"
	"syscall"
	"time"

	"xbatch/internal/record"
	"xbatch/internal/ui"
)

const (
	// maxAge is how long a record is kept after its last event.
	maxAge = 90 * 24 * time.Hour
	// maxSize is how much of a record's end is read.
	maxSize = 4 << 20
	suffix  = ".jsonl"
)

// File is the path of one job's record. The empty File keeps nothing.
type File string

// For returns the record of job, which is ID or ARRAY_TASK.
func For(dir, cluster, job string) File {
	if dir == "" || job == "" {
		return ""
	}
	return File(filepath.Join(dir, filepath.Base(cmp.Or(cluster, "cluster")), filepath.Base(job)+suffix))
}

// Beside returns the record of another job on the same cluster.
func (f File) Beside(job string) File {
	return File(filepath.Join(filepath.Dir(string(f)), job+suffix))
}

// Job returns the name that For was given.
func (f File) Job() string { return strings.TrimSuffix(filepath.Base(string(f)), suffix) }

// Cluster returns the cluster that For was given.
func (f File) Cluster() string { return filepath.Base(filepath.Dir(string(f))) }

// Find returns the records of job, or of its tasks if it is an array, on every cluster.
func Find(dir, job string) []File {
	var found []File
	clusters, _ := os.ReadDir(dir) // no directory, no records
	for _, cluster := range clusters {
		entries, _ := os.ReadDir(filepath.Join(dir, cluster.Name()))
		for _, entry := range entries {
			name := entry.Name()
			if name == job+suffix || strings.HasPrefix(name, job+"_") {
				found = append(found, File(filepath.Join(dir, cluster.Name(), name)))
			}
		}
	}
	return found
}

// errIrregular is for a FIFO or a device, which could keep a reader or a writer waiting for ever.
var errIrregular = errors.New("it is no regular file")

// openRegular never waits. With os.O_CREATE it makes a file that only its owner can read.
func openRegular(path string, flags int) (*os.File, error) {
	file, err := os.OpenFile(path, flags|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, cmp.Or[error](err, &fs.PathError{Op: "open", Path: path, Err: errIrregular})
	}
	return file, nil
}

// readEnd returns as much of the record as is ever read, and reports whether that is all of it.
func (f File) readEnd() (data []byte, whole bool, err error) {
	file, err := openRegular(string(f), os.O_RDONLY)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	start, _ := file.Seek(-maxSize, io.SeekEnd) // fails for a short file, which is read from 0
	data, err = io.ReadAll(file)
	return data, start <= 0, err
}

// Read returns the job's events, or none if the record cannot be read.
func (f File) Read() []record.Event {
	events, _ := f.ReadOrSkip()
	return events
}

// ReadOrSkip is Read, and also names what it has passed over, or gives "".
func (f File) ReadOrSkip() (events []record.Event, skipped string) {
	data, whole, err := f.readEnd()
	events, damaged := record.ParseCounting(data)
	switch {
	case err != nil:
		skipped = fmt.Sprintf("%s: %v", f, cmp.Or(errors.Unwrap(err), err))
	case !whole:
		skipped = fmt.Sprintf("all but the last %d MiB of %s", maxSize>>20, f)
	case damaged > 0:
		skipped = fmt.Sprintf("%s of %s", ui.Count(damaged, "damaged line"), f)
	}
	return events, skipped
}

// Append adds an event.
func (f File) Append(e record.Event) error {
	return f.appendChosen(func() (record.Event, bool) { return e, true })
}

// Filter says what stands for an event in a record that holds others, which may be nothing.
type Filter func(e record.Event, others []record.Event) (record.Event, bool)

// Offer adds what admit makes of an event, and returns that. Many may offer theirs at once.
func (f File) Offer(e record.Event, admit Filter) (chosen record.Event, admitted bool) {
	choose := func() (record.Event, bool) {
		chosen, admitted = admit(e, f.Read())
		return chosen, admitted
	}
	choose()
	if admitted { // most need not wait for the lock
		_ = f.appendChosen(choose) // what is offered may be done without
	}
	return chosen, admitted
}

// appendChosen calls choose while it holds the record's lock.
func (f File) appendChosen(choose func() (record.Event, bool)) error {
	if f == "" {
		return errors.New("there is no directory for records")
	}
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return err
	}
	file, err := openRegular(string(f), os.O_RDWR|os.O_CREATE|os.O_APPEND)
	if err != nil {
		return err
	}
	// O_APPEND alone is not atomic on NFS. Lustre may have no locks, but appends atomically.
	_ = syscall.Flock(int(file.Fd()), syscall.LOCK_EX)
	e, wanted := choose()
	e.Version, e.Job = record.Version, f.Job()
	line, err := json.Marshal(e)
	if err != nil || !wanted {
		return errors.Join(err, file.Close())
	}
	if isTorn(file) {
		line = append([]byte("\n"), line...)
	}
	_, err = file.Write(append(line, '\n'))
	return errors.Join(err, file.Close())
}

func isTorn(file *os.File) bool {
	info, err := file.Stat()
	if err != nil || info.Size() == 0 {
		return false
	}
	last := make([]byte, 1)
	_, err = file.ReadAt(last, info.Size()-1)
	return err == nil && last[0] != '\n'
}

// Prune removes the old records beside f, unless that was done in the last day. What it fails to
// remove waits for the next time.
func (f File) Prune(now time.Time) {
	dir := filepath.Dir(string(f))
	if f == "" || !claimPruning(dir, now) {
		return
	}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil && strings.HasSuffix(entry.Name(), suffix) && now.Sub(info.ModTime()) > maxAge {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// claimPruning reports whether dir is due, and then notes that it no longer is.
func claimPruning(dir string, now time.Time) bool {
	stamp := filepath.Join(dir, ".pruned")
	info, err := os.Stat(stamp)
	if err == nil && now.Sub(info.ModTime()) < 24*time.Hour {
		return false
	}
	file, err := openRegular(stamp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return false
	}
	_, err = file.WriteString(now.Format(time.RFC3339) + "\n")
	return cmp.Or(err, file.Close()) == nil
}
