// Package submit reads a job script as sbatch would, and hands scripts to sbatch.
package submit

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/slurm"
	"xbatch/internal/slurm/options"
	"xbatch/rewrite"
)

// maxScriptSize is sixteen times what Slurm takes by default.
const maxScriptSize = 64 << 20

// ErrEndless refuses a stream that sbatch would read until memory runs out.
var ErrEndless = errors.New(
	"the script is still going after 64 MiB, and Slurm takes 4 MiB by default: check what writes it")

// Source is a job script and where it came from.
type Source struct {
	Script []byte
	// Name is the operand, "wrap" or "sbatch": what the job is called by default.
	Name string
	// Path is what Slurm would record, or "" for --wrap and stdin.
	Path string
	// spent means that it was a stream, which sbatch cannot read again.
	spent bool
}

// Read reads the script of the submission on line. After any error but ErrEndless, sbatch can
// still be left to read it.
func Read(line options.Line, env job.Env) (Source, error) {
	operands := line.Operands()
	if wrap, ok := line.Flags().Last("wrap"); ok {
		if len(operands) > 0 {
			return Source{}, errors.New("--wrap takes no script")
		}
		return Source{Script: rewrite.Wrap(wrap.Value), Name: "wrap"}, nil
	}
	if len(operands) == 0 {
		return Source{Name: "sbatch", spent: true}.read(os.Stdin)
	}
	cwd, err := syscall.Getwd()
	if err != nil {
		return Source{}, err
	}
	// sbatch looks first in the directory of --chdir, but only that of the command line.
	dirs := append([]string{line.Components[0].Flags.Value("chdir")}, filepath.SplitList(env.Get("PATH"))...)
	if dirs[0] == "" {
		dirs[0] = cwd
	}
	s := Source{Name: operands[0], Path: linux.Search(operands[0], cwd, dirs...)}
	f, err := os.Open(s.Path)
	if err != nil {
		return Source{}, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return Source{}, err
	case info.IsDir():
		return Source{}, errors.New("it is a directory")
	case info.Size() > maxScriptSize:
		return Source{}, errors.New("it is larger than 64 MiB, and Slurm takes 4 MiB by default")
	}
	s.spent = !info.Mode().IsRegular()
	if !filepath.IsAbs(s.Path) {
		s.Path = cwd + "/" + s.Path
	}
	return s.read(f)
}

func (s Source) read(r io.Reader) (Source, error) {
	var err error
	s.Script, err = io.ReadAll(io.LimitReader(r, maxScriptSize+1))
	if len(s.Script) > maxScriptSize {
		return Source{}, ErrEndless
	}
	return s, err
}

// Untouched becomes sbatch, with the user's own arguments and script. It returns only an error.
func Untouched(sbatch slurm.Program, line options.Line, s Source, env job.Env) error {
	args := line.Args
	if s.spent {
		fd, err := memoryFile(s.Script)
		switch {
		case err != nil:
		case s.Path == "" || s.Path == "/dev/stdin":
			err = unix.Dup3(fd, 0, 0)
		default:
			args = slices.Clone(args)
			args[len(args)-len(line.Operands())] = "/dev/fd/" + strconv.Itoa(fd)
		}
		if err != nil {
			return fmt.Errorf("cannot pass the script on to sbatch: %w", err)
		}
	}
	return sbatch.Exec(args, env)
}

// memoryFile returns a descriptor that reads content and survives exec.
func memoryFile(content []byte) (int, error) {
	fd, err := unix.MemfdCreate("script", 0)
	for done := 0; err == nil && done < len(content); {
		var n int
		n, err = unix.Pwrite(fd, content[done:], int64(done))
		done += n
	}
	return fd, err
}
