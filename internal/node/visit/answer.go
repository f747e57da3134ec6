package visit

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"xbatch/internal/node/wire"
	"xbatch/internal/survey"
)

// maxComplaints is how many of srun's last lines are kept. The very last seldom has the reason.
const maxComplaints = 3

// answer is what one node sends back.
type answer struct {
	Node survey.Node
	// GPUs counts those that Slurm has given to the visit there.
	GPUs int
}

// writeAnswer sends an answer's JSON in frames.
func writeAnswer(out io.Writer, token string, a answer) error {
	data, err := json.Marshal(a)
	if err != nil {
		return err
	}
	text := "\n" // a site's TaskProlog may have left half a line
	for part := range slices.Chunk(data, wire.MaxData) {
		text += wire.Frame{Kind: wire.Stdout, Node: a.Node.Name, Data: part}.Line(token)
	}
	text += wire.Frame{Kind: wire.Done, Node: a.Node.Name}.Line(token)
	_, err = io.WriteString(out, text)
	return err
}

// stepOutput is what a visit's srun has printed.
type stepOutput struct {
	answers map[string]answer
	// complaints are the last lines that are no frames.
	complaints []string
	// ended means that there is no more to come.
	ended bool
}

// readAnswers reads until that many nodes have answered, or in ends or fails.
func readAnswers(in io.Reader, token string, count int) stepOutput {
	out := stepOutput{answers: map[string]answer{}}
	parts := map[string][]byte{}
	lines := bufio.NewScanner(in)
	for len(out.answers) < count {
		if !lines.Scan() {
			out.ended = lines.Err() == nil
			break
		}
		f, _, isFrame := wire.ParseFrame(token, lines.Text())
		switch {
		case !isFrame:
			out.addComplaint(strings.TrimSpace(lines.Text()))
		case f.Kind == wire.Unguarded:
			out.answers[f.Node] = answer{Node: survey.Node{Name: f.Node, Fault: survey.NoGuard}}
		case f.Kind == wire.Done:
			var a answer
			if json.Unmarshal(parts[f.Node], &a) == nil {
				out.answers[f.Node] = a
			}
		default:
			parts[f.Node] = append(parts[f.Node], f.Data...)
		}
	}
	return out
}

func (o *stepOutput) addComplaint(line string) {
	if line == "" || slices.Contains(o.complaints, line) {
		return
	}
	o.complaints = append(o.complaints, line)
	o.complaints = o.complaints[max(len(o.complaints)-maxComplaints, 0):]
}

func (o stepOutput) complaintsOr(otherwise string) string {
	return cmp.Or(strings.Join(o.complaints, "; "), otherwise)
}

// failure explains an srun that has ended with code, or with -1 for a signal, before any answer.
// Tasks that were killed may have done their work, so that is no refusal, and is not tried again.
func (o stepOutput) failure(code int) error {
	const ownFailure = 255 // srun's, for options that it does not take
	if code > 0 && code < 128 || code == ownFailure {
		reason := o.complaintsOr(fmt.Sprint("srun has ended with status ", code))
		return refusal(strings.ReplaceAll(reason, noMemory, nodeIsMissing))
	}
	return errors.New(o.complaintsOr("the step has ended before any node has answered"))
}

// holdings are the nodes that a job has now, each with the number of its GPUs there. They are empty
// if that is not known.
type holdings map[string]int

func (h holdings) hasLost(node string) bool {
	_, held := h[node]
	return len(h) > 0 && !held
}

func (h holdings) hasGPUs() bool {
	for _, gpus := range h {
		if gpus > 0 {
			return true
		}
	}
	return false
}

// assemble makes an entry for each of names.
func assemble(names []string, held holdings, answers map[string]answer, purpose survey.Purpose) (s survey.Survey) {
	for _, name := range names {
		a, answered := answers[name]
		node := a.Node
		switch {
		case held.hasLost(name):
			node = survey.Node{Name: name, Fault: survey.Lost}
		case !answered:
			node = survey.Node{Name: name, Fault: survey.NoAnswer}
		case node.Fault == "" && purpose.NeedsGPUs() && a.GPUs < held[name]:
			// What a command finds without all of them says nothing about the node.
			node.HiddenGPUs, node.Outputs = held[name]-a.GPUs, nil
		}
		s = append(s, node)
	}
	return s
}
