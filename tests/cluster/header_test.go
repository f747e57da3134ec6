package cluster

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// scenario is a file, with what its header says.
type scenario struct {
	name, file string
	options    []string
	needs      []string
	also       []lab
	user       string
	takes      time.Duration
}

// chosenScenarios reads those of a prepared directory that -lab.only names.
func chosenScenarios(t *testing.T, top string) (all []scenario) {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		t.Fatalf("-lab.only: %v", err)
	}
	files, err := filepath.Glob(filepath.Join(top, *dir, "*.txtar"))
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range files {
		s := readScenario(t, file)
		if wanted.MatchString(s.name) {
			all = append(all, s)
		}
	}
	return all
}

var headerLine = regexp.MustCompile(`^# ([a-z]+): (.*)`)

// readScenario refuses what it does not know, since a slip would keep a scenario out of a lab in silence.
func readScenario(t *testing.T, file string) scenario {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	s := scenario{name: strings.TrimSuffix(filepath.Base(file), ".txtar"), file: file}
	header, _, _ := strings.Cut(string(text), "\n\n")
	for line := range strings.Lines(header) {
		match := headerLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		key, value := match[1], match[2]
		switch key {
		case "lab":
			s.options = strings.Fields(strings.ReplaceAll(value, "$CACHE", *cache))
		case "needs":
			s.needs = strings.Fields(value)
		case "also":
			s.also = labsNamed(t, s.name, strings.Fields(value))
		case "user":
			s.user = value
		case "takes":
			s.takes, err = time.ParseDuration(value)
			if err != nil {
				t.Fatalf("%s: takes: %v", s.name, err)
			}
		default:
			t.Fatalf("%s: a header has no key %q: cluster_test.go lists them", s.name, key)
		}
	}
	return s
}
