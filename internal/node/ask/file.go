package ask

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/shlex"

	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/procfs"
	"xbatch/internal/record"
	"xbatch/internal/shell"
)

// Files are the stop files that one guard has made. Its methods wait for the file system.
type Files struct {
	mutex sync.Mutex
	made  []madeFile
}

type madeFile struct {
	// dir stays open, since its path may be a container's.
	dir *os.Root
	record.StopFile
}

// Make makes the files of a delivery, and returns an event for each that it has made or could not.
// A file that is there already asks just as well, and is not ours to remove.
func (f *Files) Make(d lifecycle.Delivery) (events []record.Event) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, r := range d.Requests {
		if r.Signal != 0 {
			continue
		}
		switch file, err := makeFile(r); {
		case err == nil:
			f.made = append(f.made, file)
			events = append(events, record.Event{Kind: record.MadeFile, File: &file.StopFile, Text: "made " + filepath.Join(file.Dir, file.Name)})
		case !errors.Is(err, fs.ErrExist):
			return append(events, record.Event{Kind: record.Noted, Text: "cannot make the stop file of " + r.Recipe.Name + ": " + err.Error()})
		}
	}
	return events
}

func makeFile(r lifecycle.Request) (madeFile, error) {
	proc := "/proc/" + strconv.Itoa(r.Process.PID)
	place, name := filepath.Split(fillName(r.Recipe.File, sync.OnceValue(func() string { return inputOf(proc, r.Process.Argv) })))
	dir, err := os.OpenRoot(seenBy(proc, place))
	if err != nil {
		return madeFile{}, err
	}
	if !filepath.IsAbs(place) {
		place = filepath.Join(r.Process.Dir, place)
	}
	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return madeFile{}, errors.Join(err, dir.Close())
	}
	_, err = file.WriteString(r.Recipe.Text)
	err = cmp.Or(err, file.Sync()) // over NFS the time is the server's only after this
	info, statErr := file.Stat()
	if err := cmp.Or(err, statErr, file.Close()); err != nil {
		return madeFile{}, errors.Join(err, dir.Remove(name), dir.Close())
	}
	return madeFile{dir, record.StopFile{Dir: place, Name: name, Modified: info.ModTime()}}, nil
}

// Remove removes them all.
func (f *Files) Remove() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, file := range f.made {
		file.remove()
	}
	f.made = nil
}

// RemoveLeft removes the files that the guards of earlier attempts were kept from removing.
func RemoveLeft(events []record.Event) {
	for _, e := range events {
		if e.File == nil {
			continue
		}
		if dir, err := os.OpenRoot(e.File.Dir); err == nil {
			madeFile{dir, *e.File}.remove()
		}
	}
}

// remove spares a file that the user has made or changed since.
func (f madeFile) remove() {
	if info, err := f.dir.Lstat(f.Name); err == nil && info.ModTime().Equal(f.Modified) {
		_ = f.dir.Remove(f.Name) // the program may have been quicker
	}
	_ = f.dir.Close() // nothing was written through it
}

// seenBy leads to what a process would find at path, which may be in a container.
func seenBy(proc, path string) string {
	if filepath.IsAbs(path) {
		return proc + "/root" + path
	}
	return proc + "/cwd/" + path
}

// inputOf returns the start of each file that a process has as an argument or as its stdin.
func inputOf(proc string, argv []string) string {
	text := procfs.ReadRegular(proc + "/fd/0")
	for _, arg := range argv[min(len(argv), 1):min(len(argv), 20)] {
		text += "\n" + procfs.ReadRegular(seenBy(proc, arg))
	}
	return text
}

// fillName replaces each {KEY:DEFAULT} with the value that follows a word like KEY in the input. That
// serves both for prefix = 'si' and for PROJECT si.
func fillName(name string, input func() string) string {
	before, rest, _ := strings.Cut(name, "{")
	field, after, found := strings.Cut(rest, "}")
	if !found {
		return name
	}
	key, fallback, _ := strings.Cut(field, ":")
	after = fillName(after, input)
	for line := range strings.Lines(input()) {
		line, _, _ = strings.Cut(line, "!")
		words, _ := shlex.Split(strings.NewReplacer("=", " ", ",", " ").Replace(line)) // the words before an open quote will do
		if i := slices.IndexFunc(words, func(word string) bool { return shell.Patterns{key}.Match(strings.ToLower(word)) }); i >= 0 && i+1 < len(words) {
			return before + strings.TrimSpace(words[i+1]) + after
		}
	}
	return before + fallback + after
}
