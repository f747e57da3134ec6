package store

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"xbatch/internal/record"
)

func TestSyslogIsNeverWaitedFor(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "log")
	conn, err := net.ListenPacket("unixgram", socket)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = conn.Close() }()
	e := record.Event{Kind: record.Stalled, Text: "secret"}.ForSite(record.Allocation{User: "me"}, "7")
	for err == nil { // nobody reads
		err = Syslog(socket)(e)
	}
	line := make([]byte, 1000)
	n, _, _ := conn.ReadFrom(line)
	got := string(line[:n])
	isWhole := strings.HasPrefix(got, `<14>xbatch: {"v":1,`) && strings.HasSuffix(got, `"kind":"stall","user":"me"}`)
	if !errors.Is(err, syscall.EAGAIN) || !isWhole {
		t.Errorf("got %s, and then %v", got, err)
	}
}

func TestADropBoxFollowsNoLink(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink("victim", filepath.Join(dir, "7.x.jsonl")); err != nil {
		t.Fatal(err)
	}
	err := DropBox(dir, "x")(record.Event{Job: "7"})
	_, made := os.Stat(filepath.Join(dir, "victim"))
	if err == nil || made == nil {
		t.Errorf("got %v", err)
	}
}
