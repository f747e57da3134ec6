package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"runtime"

	"xbatch/templates"
)

// binary is the guard for one architecture.
type binary struct {
	arch string
	open func() (fs.File, error)
}

// binaries returns the embedded guards. A plain go build has none, but links the guard's code.
func binaries() []binary {
	var all []binary
	for _, arch := range []string{"amd64", "arm64"} {
		name := "guards/xguard-" + arch
		if _, err := fs.Stat(embedded, name); err == nil {
			all = append(all, binary{arch, func() (fs.File, error) { return embedded.Open(name) }})
		}
	}
	if len(all) == 0 {
		all = append(all, binary{runtime.GOARCH, func() (fs.File, error) { return os.Open("/proc/self/exe") }})
	}
	return all
}

// identify names a set of guards after their contents.
func identify(all []binary) (string, error) {
	hash := sha256.New()
	hash.Write([]byte(templates.Shim()))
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
