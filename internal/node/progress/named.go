package progress

import (
	"fmt"
	"hash/fnv"
	"io"
	"os"
	"path/filepath"
	"strings"

	"xbatch/internal/job"
	"xbatch/internal/linux"
)

// Named finds the files that the words of a command name. It waits for the file system.
func Named(command string, env job.Env) (all []string) {
	endsWord := func(r rune) bool { return strings.ContainsRune(" \t\n;|&<>()'\"`", r) }
	for _, pattern := range expand(strings.FieldsFunc(command, endsWord), env) {
		paths, _ := filepath.Glob(pattern) // a word that is no pattern names nothing
		all = append(all, paths...)
	}
	return all
}

// Contents returns a number that changes with what files hold. Their times do not count, since a script may write
// the same again.
func Contents(paths []string) uint64 {
	hash := fnv.New64a()
	for _, path := range paths {
		fmt.Fprintln(hash, path)
		describe(hash, path)
	}
	return hash.Sum64()
}

// describe writes the size and the end of a file, or what stands for all that is in a directory.
func describe(w io.Writer, path string) {
	const length = 4 << 10
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		var sum fileSum
		sum.add(path)
		fmt.Fprintln(w, sum.sum)
	} else if err == nil {
		fmt.Fprintln(w, info.Size(), linux.ReadEnd(path, length))
	}
}
