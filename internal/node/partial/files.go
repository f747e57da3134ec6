package partial

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"xbatch/internal/linux"
	"xbatch/internal/record"
)

// Suffix ends the name of a file that has been moved aside.
const Suffix = ".partial"

// identify gives false for anything but a regular file.
func identify(path string) (record.CutFile, os.FileInfo, bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return record.CutFile{}, nil, false
	}
	return record.CutFile{Path: path, Inode: linux.Inode(info)}, info, true
}

// Events reports the files that are there. It waits for the file system.
func (l Lists) Events() (events []record.Event) {
	var (
		files         []record.CutFile
		cut, doubtful []string
	)
	for _, path := range l.cut {
		if file, _, exists := identify(path); exists {
			files, cut = append(files, file), append(cut, path)
		}
	}
	if len(cut) > 0 {
		events = append(events, record.Event{Kind: record.CutShort, Cut: files, Text: "cut short: " + list(cut)})
	}
	for _, path := range slices.Sorted(maps.Keys(l.named)) {
		if _, info, exists := identify(path); exists && !info.ModTime().Before(l.named[path]) && !slices.Contains(l.cut, path) {
			doubtful = append(doubtful, path)
		}
	}
	if len(doubtful) > 0 {
		text := "written by what was cut short, and may be unfinished: " + list(doubtful)
		events = append(events, record.Event{Kind: record.Doubtful, Text: text})
	}
	return events
}

// MoveAside renames the files that one attempt's events list as cut short, and reports what it has done.
// It waits for the file system.
func MoveAside(events []record.Event, attempt int) []record.Event {
	var paths []string
	// A file takes the place of its own earlier form, or many attempts could fill a disk.
	spare := map[string][]uint64{}
	for _, e := range events {
		for _, file := range e.Cut {
			if e.Attempt < attempt {
				spare[file.Path] = append(spare[file.Path], file.Inode)
			}
			// The same name on another node's own disk is another file.
			if now, _, _ := identify(file.Path); e.Attempt == attempt && now == file {
				paths = append(paths, file.Path)
			}
		}
	}
	return move(paths, spare)
}

// MoveSealed renames the files to which a checkpoint has given an end of input, whether or not the job comes
// back. To kill their writers instead would lose what the save counts as done.
func (l Lists) MoveSealed() []record.Event { return move(l.sealed, nil) }

// move replaces no file but the spare inodes of each path.
func move(paths []string, spare map[string][]uint64) (notes []record.Event) {
	var moved []string
	for _, path := range paths {
		target := linux.FreePath(path+Suffix, spare[path]...)
		err := os.Rename(path, target)
		switch {
		case err == nil && target == path+Suffix:
			moved = append(moved, path)
		case err == nil:
			moved = append(moved, fmt.Sprintf("%s (as %s)", path, filepath.Base(target)))
		case !errors.Is(err, fs.ErrNotExist):
			notes = append(notes, record.Event{Kind: record.Doubtful, Text: "cannot move an unfinished file aside: " + err.Error()})
		}
	}
	if len(moved) > 0 {
		notes = append(notes, record.Event{Kind: record.Noted, Text: "moved aside, as NAME" + Suffix + ": " + list(moved)})
	}
	return notes
}

func list(paths []string) string {
	const most = 50
	if len(paths) > most {
		return strings.Join(paths[:most], ", ") + " and more"
	}
	return strings.Join(paths, ", ")
}
