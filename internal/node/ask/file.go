package ask

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"xbatch/internal/node/lifecycle"
	"xbatch/internal/record"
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
	path, err := nameFor(r.Process, *r.Recipe)
	if err != nil {
		return madeFile{}, err
	}
	place, name := filepath.Split(path)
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
