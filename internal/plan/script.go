package plan

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"unicode"
)

// Script is what the login node has read in the job's script, for on-oom=auto.
type Script struct {
	// Tested lists the commands whose status it tests, with spaces between them. Each is a CommandKey,
	// which is tied to its line by AtLine if the script also has that command untested.
	Tested string
	// WaitsForOne means that it waits for just one of its background commands.
	WaitsForOne bool
	// WaitLine is that of its last wait outside any loop or function, or 0.
	WaitLine int
	// TestsWait means that it tests the status of a background command.
	TestsWait bool
	// AwaitsAll means that none of those runs for ever, as a monitor does, since it waits for each.
	AwaitsAll bool
	// CopiesFromScratch means that its results may lie where the job's end removes them.
	CopiesFromScratch bool
}

// Tests reports whether the script tests the status of a command, which is given as bash prints it.
func (s Script) Tests(command string, line int) bool {
	key, tested := CommandKey(command), strings.Fields(s.Tested)
	return slices.Contains(tested, key) ||
		slices.Contains(tested, AtLine(key, line)) ||
		slices.Contains(tested, AtLine("", line))
}

// AtLine ties a CommandKey to a line of the script. An empty key stands for any command there.
func AtLine(key string, line int) string { return fmt.Sprint(key, "@", line) }

// CommandKey is the same for a command as it is written and as bash prints it. bash changes its spaces,
// quotes and escapes, and moves its redirections, so the key stands for the first letters and digits.
func CommandKey(command string) string {
	const maxLetters = 100 // the gate passes on only the start of a command
	var letters []rune
	command, isSubshell := strings.CutPrefix(command, "(")
	if isSubshell {
		letters = append(letters, '(')
	}
	for _, r := range firstWords(strings.TrimSpace(command)) {
		if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) && len(letters) < maxLetters {
			letters = append(letters, r)
		}
	}
	digest := fnv.New32a()
	_, _ = digest.Write([]byte(string(letters))) // it cannot fail
	return fmt.Sprintf("%08x", digest.Sum32())
}

// firstWords leaves out the escapes of a command, and all from its first operator on.
func firstWords(command string) string {
	var kept []byte
	for i := 0; i < len(command); i++ {
		c := command[i]
		switch c {
		case '\\':
			i++
		case '<', '>':
			return withoutDescriptor(string(kept))
		case ';', '|', '&', '\n':
			return string(kept)
		default:
			kept = append(kept, c)
		}
	}
	return string(kept)
}

// withoutDescriptor takes the 2 of 2>file off the words before it.
func withoutDescriptor(words string) string {
	rest := strings.TrimRight(words, "0123456789")
	if strings.HasSuffix(rest, " ") {
		return rest
	}
	return words
}
