package visit

import (
	"io"
	"os"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"xbatch/internal/node/wire"
	"xbatch/internal/survey"
)

const token = "xbatch-test"

func linesOf(t *testing.T, a answer) []string {
	t.Helper()
	var out strings.Builder
	if err := writeAnswer(&out, token, a); err != nil {
		t.Fatal(err)
	}
	return strings.SplitAfter(out.String(), "\n")
}

func longAnswer(node string) answer {
	output := survey.Output{Lines: []string{strings.Repeat(node+" é", 1000)}}
	return answer{Node: survey.Node{Name: node, Outputs: []survey.Output{output}}, GPUs: 2}
}

func TestAnswersSurviveSrunsMixing(t *testing.T) {
	want := map[string]answer{
		"n1": longAnswer("n1"),
		"n2": longAnswer("n2"),
		"n3": {Node: survey.Node{Name: "n3", Fault: survey.NoGuard}},
	}
	text := wire.Frame{Kind: wire.Unguarded, Node: "n3"}.Line(token)
	text += wire.Frame{Kind: wire.Unguarded, Node: "n1"}.Line("another-step")
	text += "half a line of a prolog"
	first, second := linesOf(t, want["n1"]), linesOf(t, want["n2"])
	for i := range first {
		if len(first[i]) >= 1024 {
			t.Errorf("srun would split a line of %d bytes", len(first[i]))
		}
		text += first[i] + second[i]
	}
	got := readAnswers(strings.NewReader(text), token, 3)
	if !reflect.DeepEqual(got.answers, want) {
		t.Errorf("got %+v", got.answers)
	}
	if got.ended {
		t.Error("it has read on after the last answer, though the tasks of a save stay")
	}
}

func TestADamagedAnswerIsNone(t *testing.T) {
	lines := linesOf(t, longAnswer("n1"))
	for name, kept := range map[string][]string{"no start": lines[2:], "no end": lines[:len(lines)-2]} {
		got := readAnswers(strings.NewReader(strings.Join(kept, "")), token, 1)
		if len(got.answers) > 0 || !got.ended {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestADeadlineIsNoEnd(t *testing.T) {
	in := io.MultiReader(strings.NewReader("srun: waiting\n"), iotest.ErrReader(os.ErrDeadlineExceeded))
	if readAnswers(in, token, 1).ended {
		t.Error("an srun that still runs would be waited for")
	}
}

func TestWhyNoNodeHasAnswered(t *testing.T) {
	const busy = "srun: error: Unable to create step for job 1: Requested nodes are busy"
	const away = "srun: error: Unable to confirm allocation for job 1: Unable to contact slurm controller"
	for _, c := range []struct {
		printed            string
		code               int
		want               string
		refused, temporary bool
	}{
		{"banner\na\n\nb\nb\nc\n", 1, "a; b; c", true, false},
		{"unrecognized option\n", 255, "unrecognized option", true, false},
		{"", 1, "srun has ended with status 1", true, false},
		{busy, 1, busy, true, true},
		{"Memory required by task is not available", 1, nodeIsMissing, true, true},
		{away, 1, away, true, true},
		{"task 0: Killed\n", 137, "task 0: Killed", false, false},
		{"", -1, "the step has ended before any node has answered", false, false},
		{"xbatch: damaged plan\n", 0, "xbatch: damaged plan", false, false},
	} {
		err := readAnswers(strings.NewReader(c.printed), token, 1).failure(c.code)
		if err.Error() != c.want || isRefusal(err) != c.refused || isTemporary(err) != c.temporary {
			t.Errorf("%+v: got %q, refused %t, temporary %t", c, err, isRefusal(err), isTemporary(err))
		}
	}
}

func TestOnlyACheckThatSawAllGPUsCounts(t *testing.T) {
	failed := []survey.Output{{Failure: "has ended with status 1"}}
	names := []string{"all", "some", "none-held", "unguarded", "silent", "lost"}
	held := holdings{"all": 2, "some": 4, "none-held": 0, "unguarded": 4, "silent": 4}
	answers := map[string]answer{
		"all":       {survey.Node{Name: "all", Outputs: failed}, 2},
		"some":      {survey.Node{Name: "some", Outputs: failed}, 1},
		"none-held": {survey.Node{Name: "none-held", Outputs: failed}, 0},
		"unguarded": {survey.Node{Name: "unguarded", Fault: survey.NoGuard}, 0},
	}
	want := survey.Survey{
		{Name: "all", Outputs: failed},
		{Name: "some", HiddenGPUs: 3},
		{Name: "none-held", Outputs: failed},
		{Name: "unguarded", Fault: survey.NoGuard},
		{Name: "silent", Fault: survey.NoAnswer},
		{Name: "lost", Fault: survey.Lost},
	}
	got := assemble(names, held, answers, survey.Health)
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	if survey.List(got.WithHiddenGPUs()) != "some" {
		t.Errorf("no verdict on %q", got.WithHiddenGPUs())
	}
	stacks := assemble(names, held, answers, survey.Stacks)
	if stacks[1].Outputs == nil {
		t.Error("stacks need no GPUs, but are dropped")
	}
	unqueried := assemble(names, nil, answers, survey.Watch)
	if unqueried.With(survey.Lost) != nil {
		t.Error("a node is taken for lost without word from the controller")
	}
}
