package manual

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"testing"
)

var update = flag.Bool("update", false, "write the generated files")

func TestFilesAreCurrent(t *testing.T) {
	policyPage, readErr := os.ReadFile("../../../docs/policy.md")
	files, err := Files(string(policyPage))
	if err = cmp.Or(readErr, err); err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		path := filepath.Join("../../..", name)
		if *update {
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		got, _ := os.ReadFile(path)
		if string(got) != want {
			t.Errorf("%s is stale: run make manual", name)
		}
	}
}
