// Package progress reads the sizes and times of the files that show a job's progress.
package progress

import (
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/shell"
)

const (
	// maxProgressFiles bounds the work on a pattern that covers very many.
	maxProgressFiles = 20000
	// readTime is how long a Digest waits for the file system.
	readTime = 10 * time.Second
	// NoFiles is the digest of none.
	NoFiles = 1
)

// Files are the progress-files of one job.
type Files struct {
	patterns shell.Patterns
	// busy keeps a file system that hangs from taking a thread each time.
	busy sync.Mutex
	last atomic.Uint64
}

// New returns the files of the job that has env.
func New(patterns shell.Patterns, env job.Env) *Files { return &Files{patterns: expand(patterns, env)} }

// Last is the result of the last Digest to end, however long that has taken.
func (f *Files) Last() uint64 { return f.last.Load() }

// expand fills in ~ and the job's variables, which no shell has done for a directive or a policy.
func expand(patterns shell.Patterns, env job.Env) (all shell.Patterns) {
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace
	for _, pattern := range patterns {
		if rest, ok := strings.CutPrefix(pattern, "~/"); ok {
			pattern = "$HOME/" + rest
		}
		all = append(all, os.Expand(pattern, func(name string) string {
			if value, ok := env.Lookup(name); ok {
				return literal(value)
			}
			return "$" + name
		}))
	}
	return all
}

// Digest returns a number that changes with the files, or 0 if they cannot be read in time.
func (f *Files) Digest() uint64 {
	if !f.busy.TryLock() {
		return 0
	}
	digest, _ := bounded.Call(readTime, func() uint64 {
		defer f.busy.Unlock()
		digest := digestOf(f.patterns)
		f.last.Store(digest)
		return digest
	})
	return digest
}

// fileSum adds up the files that it meets. It keeps no list of them, since a directory may hold millions.
type fileSum struct {
	sum   uint64
	count int
}

func (s *fileSum) isFull() bool { return s.count > maxProgressFiles }

func digestOf(patterns shell.Patterns) uint64 {
	var s fileSum
	for _, pattern := range patterns {
		start := "."
		if filepath.IsAbs(pattern) {
			start = "/"
		}
		s.match(start, strings.Split(strings.ReplaceAll(pattern, "[!", "[^"), "/"))
	}
	if s.isFull() { // what was not read may have changed
		return uint64(time.Now().UnixNano())
	}
	return s.sum | NoFiles
}

// match adds what the rest of a pattern covers below path.
func (s *fileSum) match(path string, parts []string) {
	switch {
	case len(parts) == 0:
		s.add(path)
	case !strings.ContainsAny(parts[0], `*?[\`):
		s.match(path+"/"+parts[0], parts[1:])
	default:
		s.list(path, func(name string) {
			matches, _ := filepath.Match(parts[0], name) // the setting has checked it
			if matches {
				s.match(path+"/"+name, parts[1:])
			}
		})
	}
}

// add opens the file, which makes NFS and Lustre query their server for its size and time.
func (s *fileSum) add(path string) {
	file, err := linux.OpenRegular(path)
	if err == nil {
		file.Close()
	}
	info, err := os.Stat(path)
	if err != nil {
		return
	}
	hash := fnv.New64a()
	fmt.Fprintln(hash, path, info.Size(), info.ModTime().UnixNano())
	s.sum += hash.Sum64()
	s.count++
	if info.IsDir() {
		s.list(path, func(name string) { s.add(path + "/" + name) })
	}
}

// list passes on the names in a directory, until there are too many files.
func (s *fileSum) list(path string, each func(name string)) {
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return
	}
	defer dir.Close()
	for err == nil && !s.isFull() {
		var names []string
		names, err = dir.Readdirnames(64)
		for _, name := range names {
			each(name)
		}
	}
}
