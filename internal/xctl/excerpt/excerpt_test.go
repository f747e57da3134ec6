package excerpt

import (
	"strings"
	"testing"
)

func TestOf(t *testing.T) {
	for name, c := range map[string]struct{ log, lines, advice string }{
		"a typo, and all that follows from it": {
			"/proc/7/fd/9/slurm_script: line 3: bwaa: command not found\n" +
				"sort: failed a\nsort: failed b\nsort: failed c\n",
			"script: line 3: bwaa: command not found|sort: failed b|sort: failed c", "command's name",
		},
		"a traceback through a library": {
			"Traceback (most recent call last):\n  File \"run.py\", line 2, in <module>\n    fail(error)\n    ^^^^\n" +
				"  File \"/usr/lib/python3.11/json/decoder.py\", line 9, in decode\n    raise X\nStopIteration\n",
			`File "run.py", line 2, in <module>|StopIteration`, "",
		},
		"a GPU's memory is not the job's": {
			"torch.OutOfMemoryError: CUDA out of memory.\n", "torch.OutOfMemoryError: CUDA out of memory.", "GPU",
		},
		"no line reads like an error": {"a\nb\nc\nd\nsrun: error: n1: task 0: Exited with exit code 1\n", "b|c|d", ""},
		"an earlier attempt's error": {
			"error: old\nxbatch: attempt 2: the last one ended because it was preempted\nnew\n", "new", "",
		},
		"bytes that are no text": {"error: \xff\x00\n", "error: \ufffd", ""},
		"only the guard's lines": {"xbatch: the job has failed\n\n", "", ""},
	} {
		e, _ := Of("log", c.log)
		hasAdvice := strings.Contains(e.Sign.Advice, c.advice) && (c.advice == "") == (e.Sign == Sign{})
		if got := strings.Join(e.Lines, "|"); got != c.lines || !hasAdvice || e.Sign.LacksMemory {
			t.Errorf("%s: got %q, with %+v", name, got, e.Sign)
		}
	}
}

func TestKind(t *testing.T) {
	kind := func(line string) string {
		e, _ := Of("log", line)
		return e.Kind()
	}
	if kind("error: 'liver' in liver.bam at 12") != kind("error: 'lung' in data/lung at 7") {
		t.Error("the samples' names make two kinds of one error")
	}
	if kind("error: a.fq is empty") == kind("error: a.fq is truncated") {
		t.Error("two errors are of one kind")
	}
}
