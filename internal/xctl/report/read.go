package report

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"xbatch/internal/linux"
	"xbatch/internal/record"
)

const (
	// maxFile bounds a file in a directory, which any user may have written.
	maxFile = 4 << 20
	maxLine = 64 << 10
)

// Source is a file of events.
type Source struct {
	Path string
	// Found means that it was in a directory, and not named.
	Found bool
}

// Sources lists the files at paths. A directory may also have one for each cluster below it.
func Sources(paths []string) (all []Source, err error) {
	for _, path := range paths {
		info, err := os.Stat(path)
		if err == nil && !info.IsDir() {
			all = append(all, Source{Path: path})
			continue
		}
		var found []Source
		if err == nil {
			found, err = list(path, info.Mode()&0o002 == 0)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", path, cmp.Or(errors.Unwrap(err), err))
		}
		all = append(all, found...)
	}
	return all, nil
}

// list does not descend in a drop box, where anyone can make a directory.
func list(dir string, descend bool) (all []Source, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir() && descend:
			below, fault := list(path, false)
			all, err = append(all, below...), cmp.Or(err, fault)
		default:
			all = append(all, Source{path, true})
		}
	}
	return all, err
}

// Reader reads sources, and is safe for use by several goroutines.
type Reader struct {
	// OnSkip, if it is set, is told of each file or line that is left out, and why.
	OnSkip func(what string)

	users, shared sync.Map
}

func (r *Reader) skip(what string, why error) {
	if r.OnSkip != nil {
		r.OnSkip(what + ": " + why.Error())
	}
}

// Read passes on the events of a source, each with an Allocation that names its user. It reports
// whether the file could be read and had any.
func (r *Reader) Read(s Source, take func(record.Event)) bool {
	err := r.read(s, take)
	if err != nil {
		r.skip(s.Path, err)
	}
	return err == nil
}

func (r *Reader) read(s Source, take func(record.Event)) error {
	inShared := r.isShared(filepath.Dir(s.Path))
	flags := os.O_RDONLY
	if s.Found || inShared {
		flags |= syscall.O_NOFOLLOW | syscall.O_NONBLOCK
	}
	file, err := os.OpenFile(s.Path, flags, 0)
	if errors.Is(err, syscall.ELOOP) {
		return errors.New("it is a link")
	}
	if err != nil {
		return errors.Unwrap(err) // the caller names the path
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return errors.Unwrap(err)
	}
	// Where anyone can write, only the owner of a file says whose it is.
	owner := linux.Owner(info)
	trusted := owner == 0 || owner == os.Getuid() || !inShared
	switch {
	case trusted && !s.Found:
	case !info.Mode().IsRegular():
		return errors.New("it is no regular file")
	case info.Size() > maxFile:
		return fmt.Errorf("it is larger than %d MiB", maxFile>>20)
	}
	fault := errors.New("it holds no event")
	for number, line := range lines(file, cmp.Or(info.Size(), maxLine)) {
		e, err := parse(line)
		if errors.Is(err, errForeign) {
			continue
		}
		if err != nil {
			r.skip(fmt.Sprintf("line %d of %s", number, s.Path), err)
			continue
		}
		if !trusted || e.User == "" {
			e.User = r.userName(owner)
		}
		take(e)
		fault = nil
	}
	return fault
}

// lines yields those of a file of about that size, each with its number. A very long one comes in parts.
func lines(file io.Reader, size int64) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		reader := bufio.NewReaderSize(file, int(min(size+1, maxLine)))
		for number := 1; ; {
			line, err := reader.ReadSlice('\n')
			if !yield(number, line) {
				return
			}
			if err == nil {
				number++
			} else if !errors.Is(err, bufio.ErrBufferFull) {
				return
			}
		}
	}
}

var errForeign = errors.New("it is another program's")

// parse reads a line of a record, or one of syslog's, which may have text on both sides of that.
func parse(line []byte) (e record.Event, err error) {
	start := bytes.Index(line, []byte(`{"v":`))
	if start < 0 {
		return e, errForeign
	}
	if json.NewDecoder(bytes.NewReader(line[start:])).Decode(&e) != nil {
		return e, errors.New("its event is cut short or damaged")
	}
	if e.Version < 1 || e.Attempt < 1 || e.Job == "" {
		return e, errForeign
	}
	e.Allocation = cmp.Or(e.Allocation, new(record.Allocation))
	return e, checkValues(e)
}

// checkValues refuses what no job has written. It would spoil the sums, and JSON has no year 10000.
func checkValues(e record.Event) error {
	const (
		firstYear, lastYear = 2000, 2200
		most                = 10_000_000
	)
	switch {
	case e.Time.Year() < firstYear || e.Time.Year() > lastYear:
		return fmt.Errorf("its date is not between the years %d and %d", firstYear, lastYear)
	case min(e.Nodes, e.CPUs, e.GPUs) < 0 || max(e.Nodes, e.CPUs, e.GPUs) > most:
		return errors.New("it counts fewer than none, or over ten million, of its nodes, CPUs or GPUs")
	}
	return nil
}

func (r *Reader) isShared(dir string) bool {
	shared, known := r.shared.Load(dir)
	if !known {
		info, err := os.Stat(dir)
		shared = err != nil || info.Mode()&0o022 != 0
		r.shared.Store(dir, shared)
	}
	return shared.(bool)
}

// userName runs getent, which knows the users of LDAP too.
func (r *Reader) userName(uid int) string {
	name, _ := r.users.LoadOrStore(uid, sync.OnceValue(func() string {
		entry, _ := exec.Command("getent", "passwd", strconv.Itoa(uid)).Output() // a user may have left
		name, _, _ := strings.Cut(string(entry), ":")
		return cmp.Or(name, strconv.Itoa(uid))
	}))
	return name.(func() string)()
}
