package procfs

import (
	"os"
	"strings"
	"testing"
)

func TestStateOfAnOddName(t *testing.T) {
	stat, _ := os.ReadFile("/proc/self/stat")
	_, rest, _ := strings.Cut(string(stat), ") ")
	s, _ := parseState(1, "1 (a) Z (b\n) "+rest)
	if s.Name != "a) Z (b\n" || s.Ended || s.Start == 0 {
		t.Errorf("got %+v", s)
	}
}

func TestAStuckReadIsGivenUpOnce(t *testing.T) {
	release, reads := make(chan struct{}), make(chan struct{}, 2)
	defer close(release)
	for range 2 {
		got := unlessStuck(1, func() string {
			reads <- struct{}{}
			<-release
			return "late"
		})
		if got != "" {
			t.Errorf("got %q", got)
		}
	}
	if len(reads) != 1 {
		t.Errorf("%d reads wait for one process", len(reads))
	}
}
