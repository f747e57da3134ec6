package partial

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"

	"xbatch/internal/linux"
	"xbatch/internal/record"
	"xbatch/internal/record/news"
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

// News tells of the files that are there. It waits for the file system.
func (l Lists) News() (lines []news.News) {
	var cut news.CutShort
	for _, path := range l.cut {
		file, _, exists := identify(path)
		if exists {
			cut.Files = append(cut.Files, file)
		}
	}
	if len(cut.Files) > 0 {
		lines = append(lines, cut)
	}
	var doubtful news.Doubtful
	for _, path := range slices.Sorted(maps.Keys(l.named)) {
		_, info, exists := identify(path)
		if exists && !info.ModTime().Before(l.named[path]) && !slices.Contains(l.cut, path) {
			doubtful.Paths = append(doubtful.Paths, path)
		}
	}
	if len(doubtful.Paths) > 0 {
		lines = append(lines, doubtful)
	}
	return lines
}

// MoveAside renames the files that one attempt's events list as cut short, and reports what it has done.
// It waits for the file system.
func MoveAside(events []record.Event, attempt int) []news.News {
	var paths []string
	// A file takes the place of its own earlier form, or many attempts could fill a disk.
	spare := map[string][]uint64{}
	for _, e := range events {
		for _, file := range e.Cut {
			if e.Attempt < attempt {
				spare[file.Path] = append(spare[file.Path], file.Inode)
			}
			// The same name on another node's own disk is another file.
			now, _, _ := identify(file.Path)
			if e.Attempt == attempt && now == file {
				paths = append(paths, file.Path)
			}
		}
	}
	return move(paths, spare)
}

// MoveSealed renames the files to which a checkpoint has given an end of input, whether or not the job comes
// back. To kill their writers instead would lose what the save counts as done.
func (l Lists) MoveSealed() []news.News { return move(l.sealed, nil) }

// move replaces no file but the spare inodes of each path.
func move(paths []string, spare map[string][]uint64) (lines []news.News) {
	moved := news.MovedAside{Suffix: Suffix}
	for _, path := range paths {
		target := linux.FreePath(path+Suffix, spare[path]...)
		err := os.Rename(path, target)
		switch {
		case err == nil:
			moved.Moves = append(moved.Moves, news.Move{From: path, To: target})
		case !errors.Is(err, fs.ErrNotExist):
			lines = append(lines, news.NotMoved{Err: err})
		}
	}
	if len(moved.Moves) > 0 {
		lines = append(lines, moved)
	}
	return lines
}
