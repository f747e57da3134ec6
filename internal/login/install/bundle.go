package install

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"xbatch/internal/node/gate"
	"xbatch/templates"
)

// binary is the guard, or its gate, for one architecture.
type binary struct {
	arch, name string
	open       func() (fs.File, error)
}

func (b binary) path() string { return b.arch + "/" + b.name }

// binaries returns the embedded files. A build has a gate only where it had a C compiler. A plain
// go build has nothing embedded, but links the guard's code.
func binaries() []binary {
	var all []binary
	for _, arch := range []string{"amd64", "arm64"} {
		for _, name := range []string{"xguard", gate.Library} {
			path := "guards/" + arch + "/" + name
			if _, err := fs.Stat(embedded, path); err == nil {
				all = append(all, binary{arch, name, func() (fs.File, error) { return embedded.Open(path) }})
			}
		}
	}
	if len(all) == 0 {
		openSelf := func() (fs.File, error) { return os.Open("/proc/self/exe") }
		all = append(all, binary{runtime.GOARCH, "xguard", openSelf})
	}
	return all
}

// Gates lists the architectures for which this build has the gate.
func Gates() (arches []string) {
	for _, b := range binaries() {
		if b.name == gate.Library {
			arches = append(arches, b.arch)
		}
	}
	return arches
}

// IsOwn reports whether dir holds the guard of this build.
func IsOwn(dir string) bool {
	id, err := identify(binaries())
	return err == nil && filepath.Base(dir) == id
}

// identify names a set of guards after their contents.
func identify(all []binary) (string, error) {
	hash := sha256.New()
	hash.Write([]byte(templates.Shim() + templates.Forward()))
	for _, b := range all {
		if err := b.digest(hash); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)[:8]), nil
}

// digest reads only the start of a binary that has Go's build id there, a hash of all the rest.
// Every submission pays for this.
func (b binary) digest(hash io.Writer) error {
	f, err := b.open()
	if err != nil {
		return err
	}
	defer f.Close()
	head := make([]byte, 8<<10)
	if _, err := io.ReadFull(f, head); err != nil {
		return err
	}
	if _, err := hash.Write(head); err != nil || bytes.Contains(head, []byte("\x04\x00\x00\x00Go\x00\x00")) {
		return err
	}
	_, err = io.Copy(hash, f)
	return err
}
