package check

import (
	"bytes"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"xbatch/internal/linux"
	"xbatch/rewrite"
)

// FindScripts lists the job scripts below dir: the files that are named like one, and the scripts
// with a directive near their top.
func FindScripts(dir string) (scripts []string, err error) {
	err = filepath.WalkDir(dir+"/", func(path string, entry fs.DirEntry, err error) error {
		hidden := path != dir+"/" && strings.HasPrefix(filepath.Base(path), ".")
		if err == nil && hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if err == nil && !hidden && isJobScript(path) {
			scripts = append(scripts, path)
		}
		return err
	})
	return scripts, err
}

func isJobScript(path string) bool {
	file, err := linux.OpenRegular(path)
	if err != nil {
		return false
	}
	defer file.Close()
	if slices.Contains([]string{".sbatch", ".slurm"}, strings.ToLower(filepath.Ext(path))) {
		return true
	}
	top, _ := io.ReadAll(io.LimitReader(file, 8<<10)) // a part is better than nothing
	if rewrite.IsGenerated(top) {
		return false
	}
	top = bytes.ToUpper(bytes.TrimPrefix(top, []byte("\ufeff")))
	hasDirective := bytes.Contains(top, []byte("#SBATCH")) || bytes.Contains(top, []byte("#XBATCH"))
	return bytes.HasPrefix(top, []byte("#!")) && hasDirective
}
