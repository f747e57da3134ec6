// Package link carries short messages between one user's processes on a node.
//
// It uses abstract sockets, which need no file system and vanish with their owner. Anyone could
// take such a name, so both ends check who the other is.
package link

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Kind says what a message to the batch guard is about.
type Kind string

// The kinds of message.
const (
	Gate   Kind = "gate"   // the prelude asks whether to go on
	Signal Kind = "signal" // a task's report, which would otherwise go through Slurm
	Step   Kind = "step"   // what became of an srun
)

// The arguments of Step.
const (
	Launched = "launched"
	Refused  = "refused"
	Away     = "away"
	Exposed  = "exposed" // it runs, and no guard can hold back the TERM of a grace time
)

// Forever is a timeout for Accept.
const Forever = -time.Millisecond

// NewName returns a name that nobody else has.
func NewName() string { return fmt.Sprintf("xbatch-%016x", rand.Uint64()) }

// Listener accepts connections.
type Listener struct{ fd int }

// Conn is one question and its answer.
type Conn struct{ fd int }

func socket() (int, error) {
	return unix.Socket(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
}

func address(name string) *unix.SockaddrUnix { return &unix.SockaddrUnix{Name: "@" + name} }

// Listen takes a name. It fails if the name is taken.
func Listen(name string) (Listener, error) {
	fd, err := socket()
	if err != nil {
		return Listener{}, err
	}
	if err = unix.Bind(fd, address(name)); err == nil {
		err = unix.Listen(fd, 4096)
	}
	if err != nil {
		unix.Close(fd)
	}
	return Listener{fd}, err
}

// Accept waits for a message from this user, for ever if timeout is Forever.
func (l Listener) Accept(timeout time.Duration) (Conn, []string, error) {
	for {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(l.fd), Events: unix.POLLIN}}, int(timeout.Milliseconds()))
		if err == nil && n == 0 {
			return Conn{}, nil, os.ErrDeadlineExceeded
		}
		if err != nil {
			continue
		}
		fd, _, err := unix.Accept4(l.fd, unix.SOCK_CLOEXEC)
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, for now
			continue
		}
		c := Conn{fd}
		if c.isOurs() {
			if text, err := c.receive(time.Second); err == nil {
				return c, strings.Split(text, "\x00"), nil
			}
		}
		unix.Close(fd)
	}
}

// Close gives up the name.
func (l Listener) Close() { unix.Close(l.fd) }

// Reply answers and hangs up. The other side may have gone.
func (c Conn) Reply(text string) {
	_ = c.send(text)
	unix.Close(c.fd)
}

// Call sends a message and waits for the answer, for ever if timeout is 0.
func Call(name string, timeout time.Duration, kind Kind, args ...string) (string, error) {
	fd, err := socket()
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	c := Conn{fd}
	limit := unix.NsecToTimeval(time.Second.Nanoseconds()) // a stranger may never accept
	if err := errors.Join(unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_SNDTIMEO, &limit), unix.Connect(fd, address(name))); err != nil {
		return "", err
	}
	if !c.isOurs() {
		return "", fmt.Errorf("another user holds the socket %s", name)
	}
	if err := c.send(strings.Join(append([]string{string(kind)}, args...), "\x00")); err != nil {
		return "", err
	}
	return c.receive(timeout)
}

// Held reports whether this user listens under name. It does not wait.
func Held(name string) bool {
	fd, err := socket()
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	return unix.SetNonblock(fd, true) == nil && unix.Connect(fd, address(name)) == nil && Conn{fd}.isOurs()
}

func (c Conn) isOurs() bool {
	peer, err := unix.GetsockoptUcred(c.fd, unix.SOL_SOCKET, unix.SO_PEERCRED)
	return err == nil && int(peer.Uid) == os.Geteuid()
}

// send adds a full stop, since an empty packet would read as a hang-up.
func (c Conn) send(text string) error { return unix.Send(c.fd, []byte(text+"."), unix.MSG_NOSIGNAL) }

func (c Conn) receive(timeout time.Duration) (string, error) {
	limit := unix.NsecToTimeval(timeout.Nanoseconds())
	if err := unix.SetsockoptTimeval(c.fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &limit); err != nil {
		return "", err
	}
	for buffer := make([]byte, 8<<10); ; {
		switch n, err := unix.Read(c.fd, buffer); {
		case errors.Is(err, unix.EINTR):
		case n <= 0:
			return "", errors.Join(err, errors.New("the other side hung up"))
		default:
			return string(buffer[:n-1]), nil
		}
	}
}
