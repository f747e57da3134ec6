// Package ipc carries short messages between one user's processes on a node.
//
// It uses abstract sockets, which need no file system and vanish with their owner. Anyone could
// take such a name, so both ends check who the other is.
package ipc

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxPacket = 8 << 10
	// connectTime is how long the other side may take to accept.
	connectTime = time.Second
)

// NewName returns a name that nobody else has.
func NewName() string { return fmt.Sprintf("xbatch-%016x", rand.Uint64()) }

// Listener accepts connections. It waits in Go's poller, and so takes no thread.
type Listener struct{ file *os.File }

// Conn is one question and its answer.
type Conn struct {
	file *os.File
	// PID is the process at the other end.
	PID int
}

const socketFlags = unix.SOCK_CLOEXEC | unix.SOCK_NONBLOCK

func address(name string) *unix.SockaddrUnix { return &unix.SockaddrUnix{Name: "@" + name} }

// Listen takes a name. It fails if the name is taken.
func Listen(name string) (Listener, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|socketFlags, 0)
	if err != nil {
		return Listener{}, err
	}
	err = unix.Bind(fd, address(name))
	if err == nil {
		err = unix.Listen(fd, 4096)
	}
	if err != nil {
		unix.Close(fd)
		return Listener{}, err
	}
	return Listener{os.NewFile(uintptr(fd), name)}, nil
}

// Serve passes each packet from this user to handle, which must see to its reply. It returns when
// the listener is closed.
func (l Listener) Serve(handle func(c Conn, packet []byte)) {
	raw, err := l.file.SyscallConn()
	for err == nil {
		var (
			fd        int
			acceptErr error
		)
		err = raw.Read(func(listener uintptr) bool {
			fd, _, acceptErr = unix.Accept4(int(listener), socketFlags)
			return !errors.Is(acceptErr, unix.EAGAIN)
		})
		if err != nil {
			return
		}
		if acceptErr != nil { // out of descriptors, for now
			time.Sleep(10 * time.Millisecond)
			continue
		}
		if c, err := newConn(fd); err == nil {
			go c.pass(handle)
		}
	}
}

func (c Conn) pass(handle func(Conn, []byte)) {
	// A process that is short of CPU or memory can take long between two calls.
	if packet, err := c.receive(time.Minute); err == nil {
		handle(c, packet)
	} else {
		c.file.Close()
	}
}

// Close gives up the name.
func (l Listener) Close() { l.file.Close() }

// Reply answers and hangs up. The other side may have gone.
func (c Conn) Reply(packet []byte) {
	_, _ = c.file.Write(packet)
	c.file.Close()
}

// exchange sends a packet and waits for the answer.
func exchange(name string, timeout time.Duration, packet []byte) ([]byte, error) {
	c, err := dial(name, connectTime)
	if err != nil {
		return nil, err
	}
	defer c.file.Close()
	if _, err := c.file.Write(packet); err != nil {
		return nil, err
	}
	return c.receive(timeout)
}

// Held reports whether this user listens under name. It does not wait.
func Held(name string) bool {
	c, err := dial(name, 0)
	if err == nil {
		c.file.Close()
	}
	return err == nil
}

func dial(name string, timeout time.Duration) (Conn, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|socketFlags, 0)
	if err != nil {
		return Conn{}, err
	}
	err = unix.Connect(fd, address(name))
	end := time.Now().Add(timeout)
	for errors.Is(err, unix.EAGAIN) && time.Now().Before(end) { // its queue is full
		time.Sleep(10 * time.Millisecond)
		err = unix.Connect(fd, address(name))
	}
	if err != nil {
		unix.Close(fd)
		return Conn{}, err
	}
	return newConn(fd)
}

func newConn(fd int) (Conn, error) {
	peer, err := unix.GetsockoptUcred(fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	if err != nil || int(peer.Uid) != os.Geteuid() {
		unix.Close(fd)
		return Conn{}, errors.New("another user is at the other end of the socket")
	}
	return Conn{os.NewFile(uintptr(fd), "socket"), int(peer.Pid)}, nil
}

func (c Conn) receive(timeout time.Duration) ([]byte, error) {
	if err := c.file.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return nil, err
	}
	buffer := make([]byte, maxPacket)
	n, err := c.file.Read(buffer)
	return buffer[:n], err
}
