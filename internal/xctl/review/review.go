package review

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"xbatch/internal/login/check"
	"xbatch/internal/login/submit"
	"xbatch/internal/slurm/options"
	"xbatch/internal/ui"
)

// suffix ends the name of the file that keeps a script's rewrite.
const suffix = ".xbatch"

// Review compares rewrites with the ones that are kept.
type Review struct {
	Submitter
	// Golden is the directory that keeps them, or "" for beside each script.
	Golden string
	// Update keeps the new ones.
	Update bool
	Out    io.Writer

	// kept names the script that each file is for.
	kept map[string]string
}

// Path reviews a script, or those below a directory. It reports whether all are as they were kept.
func (r *Review) Path(path string) (same bool, err error) {
	scripts, top := []string{path}, filepath.Dir(path)
	info, statErr := os.Stat(path)
	if statErr == nil && info.IsDir() {
		scripts, err = check.FindScripts(path)
		if err == nil && len(scripts) == 0 {
			err = fmt.Errorf("%s: no file here has an #SBATCH line: name the scripts themselves", path)
		}
		top = path
	}
	same = true
	for _, script := range scripts {
		file := script + suffix
		if r.Golden != "" {
			below, _ := filepath.Rel(top, file) // it is below top
			file = filepath.Join(r.Golden, below)
		}
		unchanged, fault := r.script(script, file)
		same = same && unchanged
		if fault != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", script, fault))
		}
	}
	return same, err
}

func (r *Review) script(path, file string) (same bool, err error) {
	if other, taken := r.kept[file]; taken && other != path {
		return false, fmt.Errorf("%s keeps the rewrite of %s too: name a directory that holds both", file, other)
	}
	if r.kept == nil {
		r.kept = map[string]string{}
	}
	r.kept[file] = path
	operand := filepath.Dir(path) + "/" + filepath.Base(path)
	line, _ := options.Scanner{Command: options.Sbatch}.ScanLine([]string{operand}) // it holds no option
	source, err := submit.Read(line, r.Env)
	if err != nil {
		return false, err
	}
	now, err := r.Rewrite(filepath.Base(path), source.Script)
	if err != nil {
		return false, err
	}
	before, err := os.ReadFile(file)
	verdict := "changed"
	switch {
	case errors.Is(err, fs.ErrNotExist):
		verdict = "new"
	case err != nil:
		return false, err
	case string(before) == now.Text:
		verdict = "unchanged"
	default:
		for line := range strings.Lines(string(diff.Diff(file, before, path, []byte(now.Text)))) {
			fmt.Fprintln(r.Out, ui.OneLine(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "\t", "    ")))
		}
	}
	fmt.Fprintln(r.Out, ui.OneLine(path+": "+verdict+": "+now.Summary))
	if verdict == "unchanged" || !r.Update {
		return verdict == "unchanged", nil
	}
	return true, cmp.Or(os.MkdirAll(filepath.Dir(file), 0o777), os.WriteFile(file, []byte(now.Text), 0o666))
}
