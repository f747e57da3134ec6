package visit

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"

	"xbatch/internal/node/wire"
	"xbatch/internal/survey"
)

// writeAnswer sends a node's JSON in frames.
func writeAnswer(out io.Writer, token string, node survey.Node) error {
	data, err := json.Marshal(node)
	if err != nil {
		return err
	}
	text := "\n" // a site's TaskProlog may have left half a line
	for part := range slices.Chunk(data, wire.MaxData) {
		text += wire.Frame{Kind: wire.Stdout, Node: node.Name, Data: part}.Line(token)
	}
	text += wire.Frame{Kind: wire.Done, Node: node.Name}.Line(token)
	_, err = io.WriteString(out, text)
	return err
}

type answers struct {
	nodes map[string]survey.Node
	// complaint is the last line of srun's own.
	complaint string
}

// readAnswers reads until that many nodes have answered, or in fails.
func readAnswers(in io.Reader, token string, count int) answers {
	all := answers{nodes: map[string]survey.Node{}}
	parts := map[string][]byte{}
	for lines := bufio.NewScanner(in); len(all.nodes) < count && lines.Scan(); {
		f, _, isFrame := wire.ParseFrame(token, lines.Text())
		switch {
		case !isFrame:
			all.complaint = cmp.Or(strings.TrimSpace(lines.Text()), all.complaint)
		case f.Kind == wire.Unguarded:
			all.nodes[f.Node] = survey.Node{Name: f.Node, Fault: survey.NoGuard}
		case f.Kind == wire.Done:
			var node survey.Node
			if json.Unmarshal(parts[f.Node], &node) == nil {
				all.nodes[f.Node] = node
			}
		default:
			parts[f.Node] = append(parts[f.Node], f.Data...)
		}
	}
	return all
}

func (a answers) survey(names []string) (s survey.Survey, err error) {
	if len(a.nodes) == 0 {
		return nil, errors.New(cmp.Or(a.complaint, "no node has answered in time"))
	}
	for _, name := range names {
		node, answered := a.nodes[name]
		if !answered {
			node = survey.Node{Name: name, Fault: survey.NoAnswer}
		}
		s = append(s, node)
	}
	return s, nil
}
