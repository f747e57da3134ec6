package guard

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"time"

	"xbatch/internal/bounded"
	"xbatch/internal/linux"
	"xbatch/internal/node/lifecycle/action"
	"xbatch/internal/node/lifecycle/event"
	"xbatch/internal/node/lifecycle/stall"
	"xbatch/internal/node/procfs"
)

var (
	errLogHangs  = errors.New("it cannot be read in time")
	errLogIsNone = errors.New("it is no regular file")
)

// searching keeps a log that hangs from taking a thread each time.
var searching sync.Mutex

// searchLog tries a progress-pattern on the log's new lines. It gives up after limit.
func searchLog(pattern string, from action.LogPlace, limit time.Duration) event.Lines {
	unread := func(why error) event.Lines { return event.Lines{From: from, To: from, Err: why} }
	if !searching.TryLock() {
		return unread(errLogHangs)
	}
	lines, inTime := bounded.Call(limit, func() event.Lines {
		defer searching.Unlock()
		var logs []stall.Log
		for _, d := range logDescriptors() {
			file, size, err := openLog(d)
			if err != nil {
				return unread(err)
			}
			defer file.Close()
			logs = append(logs, stall.Log{ReaderAt: file, Size: size})
		}
		return stall.Search(pattern, logs, from)
	})
	if !inTime {
		return unread(errLogHangs)
	}
	return lines
}

// logDescriptors has one for each file of the log. A stream that is thrown away is none, if the other is kept.
func logDescriptors() []procfs.Descriptor {
	both := []procfs.Descriptor{procfs.DescriptorOf(os.Getpid(), 1), procfs.DescriptorOf(os.Getpid(), 2)}
	if both[0].Target == both[1].Target {
		return both[:1]
	}
	return slices.DeleteFunc(both, func(d procfs.Descriptor) bool { return d.Target == os.DevNull })
}

// openLog opens the file anew, which makes NFS and Lustre query their server for what other nodes have added.
func openLog(d procfs.Descriptor) (file *os.File, size int64, err error) {
	file, err = linux.OpenRegular(d.Path())
	if errors.Is(err, fs.ErrInvalid) {
		return nil, 0, errLogIsNone
	}
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err != nil {
		file.Close()
		return nil, 0, err
	}
	return file, info.Size(), nil
}
