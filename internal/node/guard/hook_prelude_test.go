package guard

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"xbatch/templates"
)

// The file's path leads through a descriptor, which may be another file's by the time that a subshell ends.
func TestOnlyThePreludeItselfWritesItsFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "environment")
	const prelude = `export WHO=top; (while kill -0 $$; do sleep 0.05; done; WHO=subshell; exit 0) &`
	// Its output ends only with the subshell.
	_, err := exec.Command(templates.Bash, "-c", preludeCode, "prelude", prelude, file).CombinedOutput()
	text, _ := os.ReadFile(file)
	if err != nil || !strings.Contains(string(text), "WHO=top\x00") {
		t.Errorf("got %q, %v", text, err)
	}
}
