package store

import (
	"errors"
	"os"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/record"
)

func TestManyWritersAndATornLine(t *testing.T) {
	f := For(t.TempDir(), "lab", "7_1")
	if err := f.Append(record.Event{Attempt: 1, Kind: record.Noted}); err != nil {
		t.Fatal(err)
	}
	whole, _ := os.ReadFile(string(f))
	if err := os.WriteFile(string(f), append(whole, whole[:20]...), 0o600); err != nil {
		t.Fatal(err)
	}
	var writers sync.WaitGroup
	for range 50 {
		writers.Go(func() {
			e := record.Event{Attempt: 1, Kind: record.Noted, Text: strings.Repeat("\n\xff", 5000)}
			if err := f.Append(e); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	got := len(f.Read())
	if got != 51 {
		t.Errorf("got %d events, want 51", got)
	}
}

func TestAFIFOIsNeverWaitedFor(t *testing.T) {
	dir := t.TempDir()
	f, stamp := File(dir+"/7.jsonl"), dir+"/.pruned"
	if err := errors.Join(syscall.Mkfifo(string(f), 0o600), syscall.Mkfifo(stamp, 0o600)); err != nil {
		t.Fatal(err)
	}
	err, inTime := bounded.Call(time.Minute, func() error {
		f.Read()
		f.Prune(time.Now().Add(maxAge))
		return f.Append(record.Event{Attempt: 1, Kind: record.Noted})
	})
	if !inTime || !errors.Is(err, errIrregular) {
		t.Errorf("in time: %t; the event is taken with %v", inTime, err)
	}
}

func TestPruneAndFind(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	for job, age := range map[string]time.Duration{"7_1": maxAge + time.Hour, "7_2": maxAge - time.Hour, "70": 0} {
		f := For(dir, "lab", job)
		if err := f.Append(record.Event{Attempt: 1, Kind: record.Noted}); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(string(f), now, now.Add(-age)); err != nil {
			t.Fatal(err)
		}
	}
	For(dir, "lab", "70").Prune(now)
	found := Find(dir, "7")
	if len(found) != 1 || found[0].Job() != "7_2" || found[0].Cluster() != "lab" {
		t.Errorf("got %v", found)
	}
}
