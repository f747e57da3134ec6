package lookup

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"xbatch/internal/linux"
)

// maxCached is how much of a file is read. A larger answer is looked up each time.
const maxCached = 4 << 20

// cacheFile is the path that keeps one answer, or "" without a home. Its first line is the answer's checksum,
// since a damaged answer would turn rules off in silence.
type cacheFile string

func checksum(answer string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(answer))) }

// read gives the zero time unless the file holds a whole answer.
func (c cacheFile) read() (answer string, saved time.Time) {
	file, err := linux.OpenRegular(string(c))
	if err != nil {
		return "", time.Time{}
	}
	defer file.Close()
	text, _ := io.ReadAll(io.LimitReader(file, maxCached)) // a part fails the checksum
	sum, answer, _ := strings.Cut(string(text), "\n")
	info, err := file.Stat()
	if err != nil || sum != checksum(answer) {
		return "", time.Time{}
	}
	return answer, info.ModTime()
}

// write replaces whatever has the file's name, in one step.
func (c cacheFile) write(answer string, saved time.Time) error {
	if c == "" {
		return fs.ErrNotExist
	}
	dir := filepath.Dir(string(c))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(dir, ".draft-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft.Name()) // it is there only after a failure
	_, err = draft.WriteString(checksum(answer) + "\n" + answer)
	if err := cmp.Or(err, draft.Close(), os.Chtimes(draft.Name(), saved, saved)); err != nil {
		return err
	}
	return os.Rename(draft.Name(), string(c))
}
