package procfs

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

const mappedFileVariable = "XBATCH_TEST_MAPPED_FILE"

var sink byte

// TestMain can be a program that maps a file, and reads in it at each offset that it gets on stdin.
func TestMain(m *testing.M) {
	path := os.Getenv(mappedFileVariable)
	if path == "" {
		os.Exit(m.Run())
	}
	fd, _ := unix.Open(path, unix.O_RDONLY, 0)
	pages, _ := unix.Mmap(fd, 0, 8<<20, unix.PROT_READ, unix.MAP_SHARED) // a failure shows as a panic
	for offset := 0; ; {
		if _, err := fmt.Scan(&offset); err != nil {
			return
		}
		for range 1000 {
			sink += pages[offset]
		}
		fmt.Println("touched") // eight bytes, which count as no output
	}
}

func TestOnlyANewPageOfAMappedFileIsWork(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data")
	if err := os.WriteFile(path, make([]byte, 8<<20), 0o600); err != nil {
		t.Fatal(err)
	}
	reader := exec.Command(os.Args[0])
	reader.Env = []string{mappedFileVariable + "=" + path}
	in, _ := reader.StdinPipe()
	out, _ := reader.StdoutPipe()
	if err := reader.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() {
		in.Close()
		_ = reader.Wait()
	}()
	replies := bufio.NewScanner(out)
	activityAfter := func(offset int) uint64 {
		fmt.Fprintln(in, offset)
		if !replies.Scan() {
			t.Fatal("the reader has ended")
		}
		return Activity([]int{reader.Process.Pid})
	}
	// At first it also touches new pages of its own code. Then it must look hung for good.
	last, same := activityAfter(0), 0
	for turn := 0; same < 20; turn++ {
		now := activityAfter(0)
		same++
		if now != last {
			last, same = now, 0
		}
		if turn > 200 {
			t.Fatal("spinning on one page is taken for work")
		}
	}
	if activityAfter(6<<20) == last {
		t.Error("reading on is not taken for work")
	}
}

func TestOnlyDataCountsAsMapped(t *testing.T) {
	const idle = `55c0-55c1 r--p 00000000 fe:00 1                /home/me/bin/sleep
55c1-55c2 r-xp 00002000 fe:00 1                /home/me/bin/sleep
55c2-55c3 rw-p 00000000 00:00 0                [heap]
7f00-7f01 rw-p 00000000 00:00 0 
7f01-7f02 r--s 00000000 fe:00 2                /usr/lib/gconv/gconv-modules.cache
7f02-7f03 rw-s 00000000 00:05 3                /dev/nvidia0
`
	at := func(offset string) string {
		return dataWindows(strings.NewReader(idle + "7f03-7f04 r--s " + offset + " fe:00 4    /data/a b\n"))
	}
	if dataWindows(strings.NewReader(idle)) != "" {
		t.Error("a program's own files are taken for data")
	}
	if at("00000000") == "" || at("00000000") == at("00100000") {
		t.Error("a window that moves through a file is not seen")
	}
}
