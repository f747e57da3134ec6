package pipes

import (
	"maps"
	"syscall"
	"testing"

	"xbatch/internal/job"
	"xbatch/internal/node/proctree"
)

func TestGrips(t *testing.T) {
	term := job.SetOf(syscall.SIGTERM)
	var (
		gzip   = &proctree.Process{ID: proctree.ID{PID: 1}}
		sed    = &proctree.Process{ID: proctree.ID{PID: 2}}
		prog   = &proctree.Process{ID: proctree.ID{PID: 3}}
		parent = &proctree.Process{ID: proctree.ID{PID: 4}, Children: []*proctree.Process{gzip}}
		saver  = &proctree.Process{ID: proctree.ID{PID: 5}, Children: parent.Children, Caught: term}
		awk    = &proctree.Process{ID: proctree.ID{PID: 6}, Argv: []string{"awk", "/dev/fd/63"}}
	)
	from := func(writer *proctree.Process, out int, reader *proctree.Process, in int) pipe {
		return pipe{writers: []end{{writer, out}}, readers: []end{{reader, in}}}
	}
	pipeline := plumbing{"a": from(prog, 1, sed, 0), "b": from(sed, 1, gzip, 0)}
	for name, c := range map[string]struct {
		all  plumbing
		cut  *proctree.Process
		want map[string]grip
	}{
		"a whole pipeline":          {pipeline, prog, map[string]grip{"a": forBoth, "b": forBoth}},
		"but not what comes before": {pipeline, sed, map[string]grip{"b": forBoth}},
		"output that is captured":   {plumbing{"a": from(prog, 1, parent, 3)}, prog, map[string]grip{"a": forWriter}},
		"a program's own affair":    {plumbing{"a": from(prog, 5, parent, 3)}, prog, map[string]grip{}},
		"an argument":               {plumbing{"a": from(prog, 1, awk, 63)}, prog, map[string]grip{"a": forBoth}},
		"a child's input":           {plumbing{"a": from(parent, 4, gzip, 0)}, parent, map[string]grip{"a": forBoth}},
		"unless its parent saves":   {plumbing{"a": from(saver, 4, gzip, 0)}, saver, map[string]grip{}},
	} {
		got := c.all.grips([]*proctree.Process{c.cut})
		if !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
