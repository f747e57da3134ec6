package step

import (
	"testing"

	"xbatch/internal/node/wire"
)

const token = "TOKEN"

func TestALaunchIsOverWhenEveryTaskHasReported(t *testing.T) {
	done := func(rank, status int) wire.Frame {
		return wire.Frame{Kind: wire.Done, Rank: rank, Tasks: 2, Status: status}
	}
	unguarded := func(rank int) wire.Frame { return wire.Frame{Kind: wire.Unguarded, Rank: rank, Tasks: 2} }
	for name, c := range map[string]struct {
		frames   []wire.Frame
		launched bool
		failure  int
	}{
		"none yet":              {},
		"one of two":            {frames: []wire.Frame{done(0, 0)}},
		"one of two, twice":     {frames: []wire.Frame{done(0, 0), done(0, 0)}},
		"output is no report":   {frames: []wire.Frame{done(0, 0), {Kind: wire.Stdout, Rank: 1, Tasks: 2}}},
		"both":                  {frames: []wire.Frame{done(1, 0), done(0, 0)}, launched: true},
		"one without a guard":   {frames: []wire.Frame{unguarded(0), done(1, 0)}, launched: true},
		"none with a guard":     {frames: []wire.Frame{unguarded(0), unguarded(1)}},
		"a failure":             {frames: []wire.Frame{done(0, 3), done(1, 0)}, failure: 3},
		"the first of failures": {frames: []wire.Frame{done(1, 3), done(0, 143)}, failure: 3},
	} {
		tally := tally{token: token}
		for _, f := range c.frames {
			tally.take(f.Line(token))
		}
		if tally.launched() != c.launched || tally.failure != c.failure {
			t.Errorf("%s: launched is %t, with failure %d", name, tally.launched(), tally.failure)
		}
	}
}

func TestOutputKeepsItsStreamAndOneLabelALine(t *testing.T) {
	frame := func(kind wire.Kind, rank int, data string) string {
		return wire.Frame{Kind: kind, Rank: rank, Data: []byte(data)}.Line(token)
	}
	foreign := wire.Frame{Kind: wire.Done}.Line("OTHER")
	tally := tally{token: token}
	for _, c := range []struct {
		line, text string
		to         destination
	}{
		{"0: " + frame(wire.Stdout, 0, "a long"), "0: a long", toStdout},
		{"1: " + frame(wire.Stderr, 1, "other\n"), "1: other\n", toStderr},
		{"0: " + frame(wire.Stdout, 0, " line\n"), " line\n", toStdout},
		{"0: " + frame(wire.Late, 0, "\xff\n"), "0: \xff\n", toLog},
		{"0: " + frame(wire.Done, 0, ""), "", toStderr},
		{"srun: error: n1\n", "srun: error: n1\n", fromSlurm},
		{foreign, foreign, fromSlurm},
	} {
		to, text := tally.take(c.line)
		if to != c.to || string(text) != c.text {
			t.Errorf("%q gives %q for %d", c.line, text, to)
		}
	}
}
