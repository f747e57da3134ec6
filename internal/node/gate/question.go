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

// maxPlaceText is how many characters of a command the log shows.
const maxPlaceText = 80

// packet is struct question in gate.c.
type packet struct {
	Shell, Parent      int32
	Occasion, Position int32
	Child, Status      int32
	Line               int32
	IsLauncher         bool
	InForeground       bool
	IsLastInBackground bool
	WasPolled          bool
	WouldSkipTrap      bool
	IsStopping         bool
	Command            [234]byte
	Arguments          [1024]byte
}

// Occasion is why a process has a question. The order is that in gate.c.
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
	// Program is what it starts, and Arguments are some of those.
	Program   string
	Arguments []string

	conn ipc.Conn
}

// Serve passes each question to handle, which must see that it gets its Answer. It never returns.
func (g *Gate) Serve(handle func(*Question)) {
	g.socket.Serve(func(c ipc.Conn, data []byte) {
		var p packet
		if _, err := binary.Decode(data, binary.NativeEndian, &p); err != nil {
			c.Reply([]byte{0})
			return
		}
		handle(p.question(c))
	})
}

func (p *packet) question(c ipc.Conn) *Question {
	occasion := Occasion(p.Occasion)
	position := lifecycle.Position(p.Position)
	report := oom.Report{
		PID:           c.PID,
		Parent:        int(p.Parent),
		Shell:         int(p.Shell),
		IsLauncher:    p.IsLauncher,
		WouldSkipTrap: p.WouldSkipTrap,
		InTrap:        position == lifecycle.InTrap,
		Starts:        occasion == StartsProgram,
		Line:          int(p.Line),
		Command:       unix.ByteSliceToString(p.Command[:]),
		Child: oom.Child{
			PID:                int(p.Child),
			Status:             linux.StatusOf(syscall.WaitStatus(p.Status)),
			InForeground:       p.InForeground,
			IsLastInBackground: p.IsLastInBackground,
			WasPolled:          p.WasPolled,
		},
	}
	program, arguments, _ := strings.Cut(string(p.Arguments[:]), "\x00")
	return &Question{
		Case:       oom.Case{Report: report},
		Occasion:   occasion,
		Position:   position,
		IsStopping: p.IsStopping,
		Program:    program,
		Arguments:  strings.FieldsFunc(arguments, func(r rune) bool { return r == 0 }),
		conn:       c,
	}
}

// Answer stops the questioner with a status, or with 0 lets it go on.
func (g *Gate) Answer(q *Question, status int) {
	if status != 0 {
		g.writeStopCode(status)
	}
	q.conn.Reply([]byte{byte(status)})
}

// Place says where the questioner is in its script. name and text are that script's, and killed
// means that the command there has itself died of KILL.
func (q *Question) Place(name, text string, killed bool) news.Place {
	place := news.Place{Text: q.Command, Killed: killed && q.Command != ""}
	number, line := q.lineIn(text)
	if number > 0 {
		place.File = name
		place.Line = number
		place.Text = strings.TrimSpace(line)
	}
	runes := []rune(place.Text)
	if len(runes) > maxPlaceText {
		place.Text = string(runes[:maxPlaceText-len("...")]) + "..."
	}
	return place
}

// lineIn finds the line of the questioner's command in a script. Its number is 0 if that is in doubt.
func (q *Question) lineIn(script string) (number int, line string) {
	word, _, _ := strings.Cut(q.Command, " ")
	lines := strings.Split(script, "\n")
	switch {
	case word == "":
		return 0, ""
	case q.Line >= 1 && q.Line <= len(lines) && strings.Contains(lines[q.Line-1], word):
		number = q.Line
	// bash's line may be one of a file that the script has sourced, or the first of a loop around a pipe.
	case strings.Count(script, q.Command) == 1:
		before, _, _ := strings.Cut(script, q.Command)
		number = strings.Count(before, "\n") + 1
	default:
		return 0, ""
	}
	return number, lines[number-1]
}
