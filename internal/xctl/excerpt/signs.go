package excerpt

import (
	"slices"
	"strings"
)

// Sign is what follows from an error that is well known.
type Sign struct {
	Advice      string
	LacksMemory bool
	IsFullDisk  bool
}

// signs are tried in order, on a line in lower case.
var signs = []struct {
	texts []string
	Sign
}{
	{[]string{"cuda out of memory", "cuda_error_out_of_memory", "hip out of memory"},
		Sign{Advice: "the GPU's memory has run out, which --mem does not change: use smaller batches or a larger GPU"}},
	{[]string{"java.lang.outofmemoryerror"},
		Sign{Advice: "Java's heap has run out: raise its -Xmx, and --mem to more than that", LacksMemory: true}},
	{[]string{"memoryerror", "bad_alloc", "cannot allocate memory", "cannot allocate vector"},
		Sign{Advice: "a program was refused memory: ask for more, and look for a ulimit -v", LacksMemory: true}},
	{[]string{"no space left on device", "disk quota exceeded"},
		Sign{Advice: "free some space, or have your quota raised", IsFullDisk: true}},
	{[]string{"command not found", ": not found", "execve()"},
		Sign{Advice: "fix the command's name, or load the module that has it"}},
	{[]string{"modulenotfounderror", "there is no package called", "error while loading shared libraries"},
		Sign{Advice: "load the module or activate the environment that has it"}},
	{[]string{"no such file or directory"},
		Sign{Advice: "fix that path, or provide the file"}},
	{[]string{"permission denied"},
		Sign{Advice: "check the permissions of that file and its directories"}},
	{[]string{"illegal instruction"},
		Sign{Advice: "the program was built for another CPU: build it for these nodes, or give --constraint"}},
}

// errorWords make a line read like an error.
var errorWords = []string{
	"error", "fail", "fatal", "exception", "abort", "cannot", "can't", "could not", "unable to", "invalid",
	"not found", "segmentation fault", "killed", "panic", "truncated", "unbound variable", "[e::",
}

func hasAny(line string, texts []string) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(line, text) })
}

func signIn(lines []string) Sign {
	for _, line := range lines {
		line = strings.ToLower(line)
		for _, sign := range signs {
			if hasAny(line, sign.texts) {
				return sign.Sign
			}
		}
	}
	return Sign{}
}

func isError(line string) bool {
	return hasAny(strings.ToLower(line), errorWords) || signIn([]string{line}) != Sign{}
}

// FullDisk picks the last line of a log that tells of one.
func FullDisk(log, end string) (Excerpt, bool) {
	if !hasAny(end, []string{"No space left on device", "Disk quota exceeded"}) { // as in nearly all logs
		return Excerpt{}, false
	}
	for _, line := range slices.Backward(ownLines(end)) {
		if signIn([]string{line}).IsFullDisk {
			return Of(log, line)
		}
	}
	return Excerpt{}, false
}
