package slurm

import "strings"

// Slurm records the path from which sbatch read a script. We submit from a directory that is
// unique and mirrors the user's path, such as /tmp/xbatch.0123456789ab/home/me/job.sh, and name
// its root through /proc. A script that had no path is in a directory named after StagedText.
const (
	StagedFile = "/xbatch."
	StagedText = "/xbatch-text."
	// StagedDigits is the length of the random part.
	StagedDigits = 12
)

// StageRoots are where that directory is made, in order of preference.
var StageRoots = []string{"/dev/shm", "/tmp"}

// StagedScript fetches the script of a job that xbatch has submitted, from the controller or else from the accounts.
// It gives nil if neither has it, or if the job was submitted in another way.
func (c Client) StagedScript(address string) []byte {
	jobs := "--jobs=" + address
	for _, source := range []struct{ path, script []string }{
		{
			[]string{"squeue", "--noheader", "--all", "--states=all", "--format=%o", jobs},
			[]string{"scontrol", "write", "batch_script", address, "-"},
		},
		{
			[]string{"sacct", "--noheader", "--parsable2", "--allocations", "--format=SubmitLine", jobs},
			[]string{"sacct", "--batch-script", jobs},
		},
	} {
		path, _ := c.Run(source.path[0], source.path[1:]...) // it may not know the job
		if Unstage(path) == path {
			continue
		}
		out, _ := c.Run(source.script[0], source.script[1:]...) // nor keep its script
		if start := strings.Index(out, "#!"); start >= 0 {
			return []byte(out[start:])
		}
	}
	return nil
}

// Unstage rewrites each staged path in text to what plain sbatch would have recorded.
func Unstage(text string) string {
	text = unstage(text, StagedFile, func(rest string) string { return rest })
	return unstage(text, StagedText, func(rest string) string {
		return "(null)" + strings.TrimPrefix(strings.TrimPrefix(rest, "/wrap"), "/sbatch")
	})
}

func unstage(text, kind string, restore func(rest string) string) string {
	parts := strings.Split(text, kind)
	for i, part := range parts[1:] {
		before, rooted := cutRoot(parts[i])
		id, _, hasPath := strings.Cut(part, "/")
		isID := len(id) == StagedDigits && strings.Trim(id, "0123456789abcdef") == ""
		if rooted && isID && hasPath {
			parts[i], parts[i+1] = before, restore(part[StagedDigits:])
		} else {
			parts[i+1] = kind + part
		}
	}
	return strings.Join(parts, "")
}

// cutRoot takes one of StageRoots, or /proc/PID/fd/N, off the end of text.
func cutRoot(text string) (before string, found bool) {
	for _, root := range StageRoots {
		before, found = strings.CutSuffix(text, root)
		if found {
			return before, true
		}
	}
	const digits = "0123456789"
	before, found = strings.CutSuffix(strings.TrimRight(text, digits), "/fd/")
	if !found {
		return text, false
	}
	return strings.CutSuffix(strings.TrimRight(before, digits), "/proc/")
}
