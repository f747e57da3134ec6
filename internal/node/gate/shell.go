package gate

import (
	"encoding/binary"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"xbatch/internal/linux"
	"xbatch/internal/shell"
)

// maxLaunchers is how many bytes of names gate.c has room for.
const maxLaunchers = 3000

// Launchers are the names of the programs that get the gate, beside the shells.
type Launchers []string

// LaunchersIn returns the patterns that are plain names. The library matches no globs.
func LaunchersIn(patterns shell.Patterns) Launchers {
	names := Launchers{"env"} // env is what starts the shell of many scripts
	size := 0
	for _, pattern := range patterns {
		size += len(pattern) + 1
		if size < maxLaunchers && !strings.ContainsAny(pattern, `*?[\ /:`) {
			names = append(names, pattern)
		}
	}
	return names
}

// Serves reports whether the program at path is a shell, a launcher or a script of theirs, and would
// load the library. takes_gate in gate.c makes the same choice for what that program starts.
func Serves(path string, launchers Launchers) bool {
	start := readStart(path)
	interpreter := shell.Interpreter(start)
	isLauncherScript := false
	if len(interpreter) > 0 {
		isLauncherScript = slices.Contains(launchers, filepath.Base(path))
		path = interpreter[0]
		start = readStart(path)
	}
	dir, name := filepath.Split(path)
	isShell := slices.Contains([]string{"bash", "sh", "dash", "zsh", "tcsh", "csh"}, name)
	isLauncher := slices.Contains(launchers, name) && strings.HasSuffix(dir, "bin/")
	return (isLauncherScript || isShell || isLauncher) && loadsLibraries(start)
}

// readStart gives nothing for a program that runs as another user, since that loads no library of ours.
func readStart(path string) []byte {
	f, err := linux.OpenRegular(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil || info.Mode()&(fs.ModeSetuid|fs.ModeSetgid) != 0 {
		return nil
	}
	start := make([]byte, 1024)
	n, _ := f.Read(start) // what cannot be read is no shell
	return start[:n]
}

// loadsLibraries reports whether start is that of a dynamic program for this machine. debug/elf
// would add a third to the guard's size.
func loadsLibraries(start []byte) bool {
	const (
		magic              = "\x7fELF\x02" // of 64 bits
		headerSize         = 64
		segmentSize        = 56
		interpreterSegment = 3
		// These are offsets in the header.
		machineAt      = 18
		segmentsAt     = 32
		segmentCountAt = 56
	)
	machine := map[string]uint16{"amd64": 62, "arm64": 183}[runtime.GOARCH]
	order := binary.LittleEndian
	if len(start) < headerSize || string(start[:len(magic)]) != magic {
		return false
	}
	if order.Uint16(start[machineAt:]) != machine || order.Uint64(start[segmentsAt:]) != headerSize {
		return false
	}
	segments := start[headerSize:]
	for range min(int(order.Uint16(start[segmentCountAt:])), len(segments)/segmentSize) {
		if order.Uint32(segments) == interpreterSegment {
			return true
		}
		segments = segments[segmentSize:]
	}
	return false
}
