package guard

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"xbatch/internal/settings"
	"xbatch/templates"
)

// takesPrelude reports whether a shell with these options runs our first line unseen.
func takesPrelude(name string, options []string) bool {
	for i, option := range options {
		switch {
		case i > 0 && strings.HasSuffix(options[i-1], "o") && option == "pipefail":
		case option == "--" || option == "--login" || option == "--posix" || option == "--norc" || option == "--noprofile":
		case !strings.HasPrefix(option, "-") || strings.Trim(option[1:], "elouxfpBEhCT") != "":
			return false
		}
	}
	return name == "bash" || name == "sh" || name == "dash"
}

// prelude is the shell code that runs before the script.
func (b *batch) prelude(w *workspace, language string, script []byte) string {
	name := "slurm_script"
	if filepath.Base(w.interpreter[0]) == "env" {
		name = ""
	}
	text := templates.Assign("bin", b.plan.Install.Shims()) + templates.Assign("name", name) + templates.Path()

	counter := "/dev/null"
	if b.counter != nil && b.plan.OnOOM != settings.Warn {
		counter = b.counter.Path
	}
	if language == "sh" {
		target, _ := filepath.EvalSymlinks("/bin/sh") // an unknown shell gets no trap
		language = filepath.Base(target)
	}
	self, err := os.Executable()
	if w.gated = b.plan.Gated() && err == nil && bearsTraps(language, script); !w.gated {
		return text
	}
	return text + templates.Assign("guard", self) + templates.Assign("socket", b.plan.Job.Socket) +
		templates.Assign("flag", w.flag()) + templates.Assign("counter", counter) +
		templates.Assign("count", strconv.Itoa(b.kills)) + templates.Traps(language == "bash")
}

// bearsTraps reports whether the prelude's traps would leave the script as it is.
func bearsTraps(language string, script []byte) bool {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(script, []byte(word)) })
	}
	if language == "bash" {
		return !has("BASH_XTRACEFD")
	}
	// dash's trap interrupts the opening of a FIFO. And it needs functions in place of wait and
	// read, whose arguments a trap of the user's would take for the script's.
	return language == "dash" && !has("mkfifo", "mknod") && (!has("trap") || !has("wait", "read"))
}
