package gate

import (
	"encoding/binary"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"xbatch/internal/linux"
	"xbatch/internal/node/ipc"
	"xbatch/internal/node/lifecycle"
	"xbatch/internal/node/oom"
	"xbatch/internal/record/news"
)

// packet is struct question in gate.c.
type packet struct {
	Shell, Parent, Occasion, Position, Child, Status, Line                             int32
	IsLauncher, InForeground, IsLastInBackground, WasPolled, WouldSkipTrap, IsStopping bool
	Command                                                                            [234]byte
	Arguments                                                                          [1024]byte
}

// Occasion is why a process asks. The order is that in gate.c.
type Occasion uint8

// The occasions.
const (
	Waited Occasion = iota
	StartsProgram
	OpenedOutput
	RestoredOutput
)

// Question is a process that waits to hear whether it may go on.
type Question struct {
	oom.Case
	Occasion Occasion
	Position lifecycle.Position
	// IsStopping means that it was told to stop, and is finishing a command that it had begun.
	IsStopping bool
	// Arguments are some of those of the program that it starts.
	Arguments []string

	conn ipc.Conn
}

// Serve passes each question to ask, which must see that it gets its Answer. It never returns.
func (g *Gate) Serve(ask func(*Question)) {
	g.socket.Serve(func(c ipc.Conn, data []byte) {
		var p packet
		if _, err := binary.Decode(data, binary.NativeEndian, &p); err != nil {
			c.Reply([]byte{0})
			return
		}
		ask(p.question(c))
	})
}

func (p *packet) question(c ipc.Conn) *Question {
	report := oom.Report{
		PID: c.PID, Parent: int(p.Parent), Shell: int(p.Shell), IsLauncher: p.IsLauncher, WouldSkipTrap: p.WouldSkipTrap,
		InTrap: lifecycle.Position(p.Position) == lifecycle.InTrap,
		Starts: Occasion(p.Occasion) == StartsProgram, Line: int(p.Line), Command: unix.ByteSliceToString(p.Command[:]),
		Child: oom.Child{
			PID: int(p.Child), Status: linux.StatusOf(syscall.WaitStatus(p.Status)),
			InForeground: p.InForeground, IsLastInBackground: p.IsLastInBackground, WasPolled: p.WasPolled,
		},
	}
	return &Question{
		Case: oom.Case{Report: report}, Occasion: Occasion(p.Occasion), Position: lifecycle.Position(p.Position),
		IsStopping: p.IsStopping, Arguments: strings.FieldsFunc(string(p.Arguments[:]), func(r rune) bool { return r == 0 }), conn: c,
	}
}

// Answer stops the asker with a status, or with 0 lets it go on.
func (g *Gate) Answer(q *Question, status int) {
	if status != 0 {
		g.post(status)
	}
	q.conn.Reply([]byte{byte(status)})
}

// Place says where the asker is in its script. name and text are that script's, and killed
// means that the command there has itself died of KILL.
func (q *Question) Place(name, text string, killed bool) news.Place {
	place := news.Place{Text: q.Command, Killed: killed && q.Command != ""}
	lines := strings.Split(text, "\n")
	word, _, _ := strings.Cut(q.Command, " ")
	// The line may be one of a file that the script has sourced, or the first of a loop around a pipe.
	number := q.Line
	if number < 1 || number > len(lines) || !strings.Contains(lines[number-1], word) {
		if before, _, _ := strings.Cut(text, q.Command); strings.Count(text, q.Command) == 1 {
			number = strings.Count(before, "\n") + 1
		} else {
			number = 0
		}
	}
	if number > 0 && word != "" {
		place.Line, place.File, place.Text = number, name, strings.TrimSpace(lines[number-1])
	}
	if runes := []rune(place.Text); len(runes) > 80 {
		place.Text = string(runes[:77]) + "..."
	}
	return place
}
