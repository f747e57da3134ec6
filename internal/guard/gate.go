package guard

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"xbatch/internal/lifecycle"
	"xbatch/internal/link"
	"xbatch/internal/proc"
	"xbatch/internal/proctree"
)

// gate is a shell that waits to hear whether it may run its next command.
type gate struct {
	conn link.Conn
	from string // "script", "trap" or "dash"
}

// askGate is the prelude's end of that. Its status is the verdict.
func askGate(socket string, args []string) proc.Status {
	reply, err := link.Call(socket, 0, link.Gate, args...)
	status, notNumber := strconv.Atoi(reply)
	if err != nil || notNumber != nil {
		return proc.Status{Code: 1}
	}
	return proc.Status{Code: status}
}

// serve takes messages from the job's shells, sruns and tasks on this node.
func (b *batch) serve(socket link.Listener) {
	for {
		conn, message, _ := socket.Accept(link.Forever) // only a timeout fails
		b.post(func() { b.receive(conn, link.Kind(message[0]), message[1:]) })
	}
}

func (b *batch) receive(conn link.Conn, kind link.Kind, args []string) {
	switch {
	case len(args) == 0:
	case kind == link.Gate:
		b.takeSignals()
		b.checkOOM()
		b.checkProgress()
		b.emit(lifecycle.GateReached{Place: b.place(args[1:])})
		b.gates = append(b.gates, gate{conn, args[0]})
		b.settle()
		return
	case kind == link.Signal:
		if sig, err := strconv.Atoi(args[0]); err == nil {
			b.emit(lifecycle.Signalled{Signal: syscall.Signal(sig)})
		}
	case kind == link.Step:
		b.heardOfStep(args[0], args[1:])
	}
	conn.Reply("")
}

// heardOfStep takes the outcome of a launch, and the pids by which its srun may be known.
func (b *batch) heardOfStep(outcome string, pids []string) {
	switch outcome {
	case link.Exposed:
		b.emit(lifecycle.StepExposed{})
	case link.Launched:
		b.emit(lifecycle.StepEnded{Launched: true})
	default:
		// A launch is reported at its end, so any other srun may be at work.
		b.unlaunched = append(b.unlaunched, pids...)
		others := slices.ContainsFunc(proctree.Steps(proctree.Read(proctree.Own())), func(p *proctree.Process) bool {
			return !slices.Contains(b.unlaunched, strconv.Itoa(p.PID))
		})
		if !others {
			b.unlaunched = nil
			b.emit(lifecycle.StepEnded{Away: outcome == link.Away})
		}
	}
}

// settle answers the gates that need wait no longer. The user's traps never wait.
func (b *batch) settle() {
	b.gates = slices.DeleteFunc(b.gates, func(g gate) bool {
		status, hold := b.state.Verdict(g.from == "dash")
		if b.failed || g.from == "trap" {
			status, hold = 0, false
		}
		if !hold {
			g.conn.Reply(strconv.Itoa(status))
		}
		return !hold
	})
}

func (b *batch) place(args []string) lifecycle.Place {
	if len(args) < 4 || b.counter == nil || b.counter.Count() == 0 {
		return lifecycle.Place{}
	}
	script, _ := os.ReadFile(b.workspace.script()) // the command alone will do
	last, _ := strconv.Atoi(args[1])
	next, _ := strconv.Atoi(args[2])
	return locate(string(script), last, next, args[3], strings.Contains(args[0], "137"))
}

// locate turns what bash knows into a place: its last command, that command's line, the line of
// the next, and whether anything there died of KILL.
func locate(script string, last, next int, command string, killed bool) lifecycle.Place {
	lines := strings.Split(script, "\n")
	word, _, _ := strings.Cut(command, " ")
	place := lifecycle.Place{Text: command, Killed: killed && command != ""}
	// The line may be one of another file, which the script has sourced.
	if last > 1 && last <= len(lines) && word != "" && strings.Contains(lines[last-1], word) {
		place.Line, place.Text = last, strings.TrimSpace(lines[last-1])
	}
	// bash does not stop at a subshell, so one that follows may be the real victim.
	for number := max(last, 1) + 1; number <= len(lines) && (number < next || next <= last); number++ {
		text := strings.TrimSpace(lines[number-1])
		if strings.HasPrefix(text, "(") {
			return lifecycle.Place{Line: number, Text: shorten(text)}
		}
		if text != "" && text[0] != '#' && next <= last {
			break
		}
	}
	place.Text = shorten(place.Text)
	return place
}

func shorten(text string) string {
	if runes := []rune(text); len(runes) > 80 {
		return string(runes[:77]) + "..."
	}
	return text
}
