package guard

import (
	"testing"

	"xbatch/internal/record"
	"xbatch/internal/record/news"
	"xbatch/internal/record/store"
)

func TestALogThatHangsHoldsUpNothingElse(t *testing.T) {
	release, printed := make(chan struct{}), make(chan string, 2)
	j := journal{record: store.For(t.TempDir(), "lab", "1")}
	j.number.Store(1)
	j.print = func(line string) {
		<-release
		printed <- line
	}
	for _, text := range []string{"one\x1b[2J", "two"} {
		if !j.writeNow(news.Relayed{Kind: record.Noted, Text: text})() {
			t.Errorf("%q is not recorded", text)
		}
	}
	close(release)
	got := <-printed + <-printed
	if got != "xbatch: one [2J\nxbatch: two\n" {
		t.Errorf("got %q", got)
	}
	j.flush()
}
