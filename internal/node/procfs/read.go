package procfs

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"xbatch/internal/job"
	"xbatch/internal/linux"
	"xbatch/internal/node/proctree"
	"xbatch/internal/plan"
)

const (
	// maxScript is how much of a shell's script is read.
	maxScript = 1 << 20
	// execTime is how long an exec may take on a busy node.
	execTime = 500 * time.Millisecond
)

// Read returns the living among pids, each with its descendants.
func Read(pids []int) []*proctree.Process {
	var trees []*proctree.Process
	for _, pid := range pids {
		state := StateOf(pid)
		if state.Ended {
			continue
		}
		status := read(pid, "status")
		p := &proctree.Process{
			ID:      state.ID,
			Name:    state.Name,
			Dir:     Dir(pid),
			Argv:    Argv(pid),
			Stdin:   DescriptorOf(pid, 0).Target,
			Stdout:  DescriptorOf(pid, 1).Target,
			Stderr:  DescriptorOf(pid, 2).Target,
			Caught:  job.ParseSignalSet(status, "SigCgt"),
			Ignored: job.ParseSignalSet(status, "SigIgn"),
		}
		p.IsForked = state.Forked
		if !p.IsStep() { // below srun is only its own helper
			p.Children = Read(Children(pid))
		} else {
			p.Bare = isBare(pid, state.Name)
		}
		if p.MayHaveTraps() {
			_, p.Script = Script(pid)
		}
		trees = append(trees, p)
	}
	return trees
}

// Dir returns a process's working directory, or "" if that is not ours to see.
func Dir(pid int) string {
	dir, _ := os.Readlink(file(pid, "cwd"))
	return dir
}

// Argv returns a process's command line, or nothing if that cannot be read.
func Argv(pid int) []string {
	text := unlessStuck(pid, func() string { return readCommandLine(pid) })
	if text == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(text, "\x00"), "\x00")
}

// readCommandLine waits out an exec, in which a process has its memory but no command line yet.
func readCommandLine(pid int) string {
	deadline := time.Now().Add(execTime)
	for {
		text := read(pid, "cmdline")
		if text != "" || !hasMemory(pid) || time.Now().After(deadline) {
			return text
		}
		time.Sleep(time.Millisecond)
	}
}

func hasMemory(pid int) bool {
	pages, _, _ := strings.Cut(read(pid, "statm"), " ")
	return pages != "" && pages != "0"
}

// Maps reports whether a process has loaded a library of that name.
func Maps(pid int, name string) bool {
	return strings.Contains(unlessStuck(pid, func() string { return read(pid, "maps") }), "/"+name)
}

// Script returns the text that a shell runs, and the name of its file if it has one.
func Script(pid int) (name, text string) {
	argv := Argv(pid)
	if len(argv) > 2 && hasCommandOption(argv[1]) {
		return "", argv[2]
	}
	for _, fd := range []string{"fd/255", "fd/10", "fd/11"} { // where bash, dash and zsh keep it open
		text := unlessStuck(pid, func() string { return ReadRegular(file(pid, fd)) })
		if text != "" {
			path, _ := os.Readlink(file(pid, fd)) // it has just been read
			return filepath.Base(strings.TrimSuffix(path, " (deleted)")), text
		}
	}
	return "", ""
}

// hasCommandOption reports whether a word holds a shell's -c, as -ec does.
func hasCommandOption(word string) bool {
	return strings.HasPrefix(word, "-") && !strings.HasPrefix(word, "--") && strings.Contains(word, "c")
}

// ReadRegular returns the start of a regular file, and "" for anything else. It may wait for ever.
func ReadRegular(path string) string {
	f, err := linux.OpenRegular(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	text, _ := io.ReadAll(io.LimitReader(f, maxScript)) // a part is better than nothing
	return string(text)
}

// isBare reports whether an srun, or the one below its stand-in, starts its tasks without a guard.
func isBare(pid int, name string) bool {
	if name == "srun" {
		return !strings.Contains(strings.Join(Argv(pid), " "), plan.LauncherVariable)
	}
	return slices.ContainsFunc(Children(pid), func(child int) bool {
		return StateOf(child).Name == "srun" && isBare(child, "srun")
	})
}
