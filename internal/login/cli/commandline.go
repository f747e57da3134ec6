package cli

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"xbatch/internal/job"
	"xbatch/internal/record"
	"xbatch/internal/settings"
	"xbatch/internal/shell"
	"xbatch/internal/slurm/options"
	"xbatch/rewrite"
)

// WholeArrayVariable is how xctl rerun tells xbatch of the array that a job runs a part of.
const WholeArrayVariable = "XBATCH_WHOLE_ARRAY"

// sessionVariables differ from one login to the next, or are Slurm's to set.
var sessionVariables = shell.Patterns{
	"PATH", "LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "MANPATH", "MODULEPATH", "PKG_CONFIG_PATH",
	"PWD", "OLDPWD", "SHLVL", "_", "TERM", "DISPLAY", "HOSTNAME", "TMPDIR", "SLURM*", "SSH_*", "XDG_*", "SBATCH_WAIT",
}

// commandLine is what xctl rerun will need to know of this submission.
func (b *batch) commandLine(r rewrite.Request, given options.Flags) record.CommandLine {
	dir, _ := syscall.Getwd() // sbatch will complain
	return record.CommandLine{
		Dir:    record.Word(dir),
		Args:   record.Words(slices.Concat(b.line.Words(), b.line.Slurm.Args)),
		Script: Digest(r.Script),
		Array:  given.Value("array"),
		Whole:  b.whole,
		Log:    record.Word(b.logPattern(dir, given)),
		Checks: Checks(r, b.env),
	}
}

// logPattern fills in what is known at submission.
func (b *batch) logPattern(dir string, given options.Flags) string {
	pattern := "slurm-%j.out"
	if given.Has("array") {
		pattern = "slurm-%A_%a.out"
	}
	name := cmp.Or(given.Value("job-name"), filepath.Base(b.source.Name))
	pattern = strings.NewReplacer("%%", "%%", "%x", name, "%u", b.env.Get("USER")).
		Replace(cmp.Or(given.Value("error"), given.Value("output"), pattern))
	for _, base := range []string{given.Value("chdir"), dir} {
		if !filepath.IsAbs(pattern) {
			pattern = filepath.Join(base, pattern)
		}
	}
	return pattern
}

// Digest stands for the text of a script.
func Digest(script []byte) string {
	sum := sha256.Sum256(script)
	return hex.EncodeToString(sum[:8])
}

// Checks has a checksum for each variable of env that may shape the job's result.
func Checks(r rewrite.Request, env job.Env) map[string]uint16 {
	checks := map[string]uint16{}
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if DependsOn(r, name) {
			sum := sha256.Sum256([]byte(entry))
			checks[name] = binary.BigEndian.Uint16(sum[:])
		}
	}
	return checks
}

// DependsOn reports whether a variable gives a job options, or is named by its script or its --export.
func DependsOn(r rewrite.Request, name string) bool {
	switch {
	case name == "" || sessionVariables.Match(name):
		return false
	case GivesOptions(name):
		return true
	}
	return slices.Contains(strings.Split(r.Given.Value("export"), ","), name) || reads(r.Script, name)
}

// GivesOptions reports whether sbatch or xbatch reads that variable.
func GivesOptions(name string) bool {
	return strings.HasPrefix(name, "SBATCH_") || name == settings.OptionsVariable
}

// reads finds a variable as a shell names it, also in arithmetic, or in the quotes that other languages put around it.
func reads(script []byte, name string) bool {
	const lookBack = 200 // so that one long line takes no square of time
	for from := 0; ; {
		_, after, found := bytes.Cut(script[from:], []byte(name))
		if !found {
			return false
		}
		from = len(script) - len(after)
		line := script[:from-len(name)]
		line = line[max(len(line)-lookBack, 0):]
		line = line[bytes.LastIndexByte(line, '\n')+1:]
		if len(line) == 0 || isOfName(line[len(line)-1]) || len(after) > 0 && isOfName(after[0]) {
			continue
		}
		isInArithmetic := bytes.LastIndex(line, []byte("((")) > bytes.LastIndex(line, []byte("))"))
		if isInArithmetic || strings.IndexByte(`${"'`, line[len(line)-1]) >= 0 {
			return true
		}
	}
}

func isOfName(c byte) bool {
	return c == '_' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
