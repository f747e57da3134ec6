package slurm

import "strings"

// Slurm records the path from which sbatch read a script. We submit from a directory that is
// unique and mirrors the user's path, such as /tmp/xbatch.0123456789ab/home/me/job.sh. A script
// that had no path is in a directory named after StagedText instead.
const (
	StagedFile = "/xbatch."
	StagedText = "/xbatch-text."
	// StagedDigits is the length of the random part.
	StagedDigits = 12
)

// StageRoots are where that directory is made, in order of preference.
var StageRoots = []string{"/dev/shm", "/tmp"}

// Unstage rewrites each staged path in text to what plain sbatch would have recorded.
func Unstage(text string) string {
	for _, root := range StageRoots {
		text = unstage(text, root+StagedFile, func(rest string) string { return rest })
		text = unstage(text, root+StagedText, func(rest string) string {
			return "(null)" + strings.TrimPrefix(strings.TrimPrefix(rest, "/wrap"), "/sbatch")
		})
	}
	return text
}

func unstage(text, prefix string, restore func(rest string) string) string {
	parts := strings.Split(text, prefix)
	for i, part := range parts[1:] {
		if len(part) > StagedDigits && part[StagedDigits] == '/' && strings.Trim(part[:StagedDigits], "0123456789abcdef") == "" {
			parts[i+1] = restore(part[StagedDigits:])
		} else {
			parts[i+1] = prefix + part
		}
	}
	return strings.Join(parts, "")
}
