package ask

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"xbatch/internal/node/lifecycle/save"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
)

// stopFiles are those that one Courier has made. Its methods wait for the file system.
type stopFiles struct {
	mutex sync.Mutex
	made  []madeFile
}

type madeFile struct {
	// dir stays open, since its path may be a container's.
	dir *os.Root
	record.StopFile
}

// make returns the requests for which it could make no file. A file that is there already asks just as
// well, and is not ours to remove.
func (f *stopFiles) make(requests []save.Request, tell func(news.News)) (failed []save.Request) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, r := range requests {
		file, err := makeFile(r)
		switch {
		case err == nil:
			f.made = append(f.made, file)
			tell(news.StopFileMade{File: file.StopFile})
		case !errors.Is(err, fs.ErrExist):
			if failed == nil { // the other ranks fail alike
				tell(news.StopFileFailed{Recipe: r.Recipe.Name, Err: err})
			}
			failed = append(failed, r)
		}
	}
	return failed
}

func makeFile(r save.Request) (madeFile, error) {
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

func (f *stopFiles) remove() {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	for _, file := range f.made {
		file.remove()
	}
	f.made = nil
}

// reopen finds the directory of a recorded file again.
func reopen(file *record.StopFile) (madeFile, bool) {
	if file == nil {
		return madeFile{}, false
	}
	dir, err := os.OpenRoot(file.Dir)
	return madeFile{dir, *file}, err == nil
}

// isThere is false for a file that the user has made or changed since.
func (f madeFile) isThere() bool {
	info, err := f.dir.Lstat(f.Name)
	return err == nil && info.ModTime().Equal(f.Modified)
}

func (f madeFile) remove() {
	if f.isThere() {
		_ = f.dir.Remove(f.Name) // the program may have been quicker
	}
	_ = f.dir.Close() // nothing was written through it
}

// Left names the stop files of those events that are still there.
func Left(events []record.Event) (paths []string) {
	for _, e := range events {
		file, ok := reopen(e.File)
		if !ok {
			continue
		}
		if file.isThere() {
			paths = append(paths, filepath.Join(file.Dir, file.Name))
		}
		_ = file.dir.Close() // nothing was written through it
	}
	return paths
}

// seenBy leads to what a process would find at path, which may be in a container.
func seenBy(proc, path string) string {
	if filepath.IsAbs(path) {
		return proc + "/root" + path
	}
	return proc + "/cwd/" + path
}
