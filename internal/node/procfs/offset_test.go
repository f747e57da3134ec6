package procfs

import (
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestOffsetFollowsAFileWithoutMemory(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	offset := OpenOffset(int(log.Fd()))
	for _, want := range []int64{0, 7, 5 << 30, 3} {
		if _, err := log.Seek(want, io.SeekStart); err != nil {
			t.Fatal(err)
		}
		got := offset.Read()
		if got != uint64(want) {
			t.Errorf("got %d, want %d", got, want)
		}
	}
	n := testing.AllocsPerRun(10, func() { offset.Read() })
	if n != 0 {
		t.Errorf("a read allocates %v times", n)
	}
}

func TestOffsetOfAClosedDescriptor(t *testing.T) {
	got := OpenOffset(1 << 20).Read()
	if got != 0 {
		t.Errorf("got %d", got)
	}
}
