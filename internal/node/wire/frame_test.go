package wire

import (
	"bytes"
	"reflect"
	"strings"
	"testing"
)

func TestTheLargestFrameFitsOneLineOfSruns(t *testing.T) {
	const token = "xbatch-0123456789abcdef"
	f := Frame{Kind: Stdout, Rank: 1 << 24, Tasks: 1 << 24, Node: strings.Repeat("n", 64)}
	f.Data = bytes.Repeat([]byte{'\n', 0xff}, MaxData/2)
	line := f.Line(token)
	if len(line) >= 1024 || strings.Count(line, "\n") != 1 {
		t.Errorf("%d bytes: %q", len(line), line)
	}
	got, label, ok := ParseFrame(token, "12: "+line)
	if !ok || label != "12: " || !reflect.DeepEqual(got, f) {
		t.Errorf("got %+v, %q, %t", got, label, ok)
	}
}

func TestOtherLinesAreNoFrames(t *testing.T) {
	for _, line := range []string{"", "srun: error: n1", `other {"kind":"out"}`, `token {"kind":"ou`} {
		if f, _, ok := ParseFrame("token", line); ok {
			t.Errorf("%q is read as %+v", line, f)
		}
	}
}
