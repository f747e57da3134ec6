package linux

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
)

// OpenRegular opens a file for reading only if it is a regular one. To open a FIFO or a device has
// effects, and may wait for ever.
func OpenRegular(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, cmp.Or(err, fs.ErrInvalid)
	}
	return os.Open(path)
}

// FirstExisting returns the first of paths that names a file, or "".
func FirstExisting(paths []string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

// FreePath returns the first of path, path.2, path.3 and so on that names no file, or one of the spare inodes.
func FreePath(path string, spare ...uint64) string {
	for n, name := 2, path; ; n++ {
		info, err := os.Lstat(name) // any error comes again when the path is used
		if err != nil || slices.Contains(spare, Inode(info)) {
			return name
		}
		name = fmt.Sprintf("%s.%d", path, n)
	}
}

// Inode returns the number of a file on its file system.
func Inode(info fs.FileInfo) uint64 { return info.Sys().(*syscall.Stat_t).Ino }

// Owner returns the uid that owns a file.
func Owner(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Uid) }

// CopyFile makes a new file with the same permissions.
func CopyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	if err := errors.Join(err, target.Close()); err != nil {
		return errors.Join(err, os.Remove(to)) // a part must not pass for the whole
	}
	return nil
}

// ReadStart returns that many bytes from the start of a regular file, or as many as can be read.
func ReadStart(path string, length int64) string { return readPart(path, 0, length) }

// ReadEnd is the same for its end.
func ReadEnd(path string, length int64) string { return readPart(path, length, length) }

// readPart begins that far back from the end, or with 0 at the start.
func readPart(path string, back, length int64) string {
	file, err := OpenRegular(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	if back > 0 {
		_, _ = file.Seek(-back, io.SeekEnd) // fails for a short file, which is read whole
	}
	text, _ := io.ReadAll(io.LimitReader(file, length)) // a part is better than nothing
	return string(text)
}
