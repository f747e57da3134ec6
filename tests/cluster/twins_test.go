package cluster

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"xbatch/internal/job"
	"xbatch/internal/shell"
)

// row is one script of a table in twins/, with what its comments expect of xbatch:
//
//	# results: 2         how many whole files it leaves, of which a marker is not one
//	# never: merged      files that it does not make, though sbatch may
//	# as-sbatch: f.gz    files that may look finished and are not, if they do under sbatch too
//	# ends: FAILED 137   the job's state, as a regular expression, and perhaps its status
//	# says: goes on$     a regular expression for a line of the log
//
// A row that uses $RUN is run twice, with that empty and with srun. A file whose name starts with
// "with/" is no row, and is copied beside each.
type row struct {
	name, run string
	script    []byte
	expects   map[string][]string
}

// twin is a row under one of the two commands, in a directory of its own.
type twin struct {
	row
	dir, job string
}

// event is what happens to the twins, once each has made the file ready.
type event struct {
	options []string
	// each is given a job's id, and all waits until every job is ready.
	each, all []string
}

var preemptor = []string{
	"sh", "-c", "sbatch -p main -N $(sinfo -h -p main -N | wc -l) --exclusive -o /dev/null --wrap true",
}

var events = map[string]event{
	"kill":            {},
	"cancel":          {each: []string{"scancel"}},
	"limit":           {options: []string{"--time=1"}},
	"preempt":         {options: []string{"--partition=cancel"}, all: preemptor},
	"preempt-requeue": {options: []string{"--partition=low"}, all: preemptor},
	"requeue":         {each: []string{"scontrol", "requeue"}},
}

// twins EVENT TABLE runs each row of a table under sbatch and under xbatch, and compares their files.
func twins(ts *testscript.TestScript, args []string) {
	happens, known := events[args[0]]
	if !known {
		ts.Fatalf("there is no event %q: twins_test.go lists them", args[0])
	}
	rows, companions := readTable(ts, filepath.Join(ts.Getenv("TOP"), "twins", args[1]+".txtar"))
	var all []twin
	for _, r := range rows {
		plain := submitTwin(ts, r, "sbatch", happens, companions)
		ours := submitTwin(ts, r, "xbatch", happens, companions)
		all = append(all, plain, ours)
	}
	provoke(ts, happens, all)
	ends := awaitEnds(ts)
	var faults []string
	for pair := range slices.Chunk(all, 2) {
		plain, ours := pair[0], pair[1]
		log, _ := os.ReadFile(ours.dir + "/log") // without one, nothing that is expected matches
		wrong := ours.faultsInFiles(readFiles(ts, plain.dir), readFiles(ts, ours.dir))
		wrong = append(wrong, ours.faultsInEnd(ends[ours.job], log)...)
		if len(wrong) > 0 {
			faults = append(faults, fmt.Sprintf("ROW %s: %s\n%.1500s", ours.name, strings.Join(wrong, "; "), log))
		}
	}
	if len(faults) > 0 {
		ts.Fatalf("%d of %d rows are wrong:\n%s", len(faults), len(rows), strings.Join(faults, "\n"))
	}
}

func readTable(ts *testscript.TestScript, file string) (rows []row, companions []txtar.File) {
	table, err := txtar.ParseFile(file)
	ts.Check(err)
	for _, f := range table.Files {
		if name, ok := strings.CutPrefix(f.Name, "with/"); ok {
			companions = append(companions, txtar.File{Name: name, Data: f.Data})
			continue
		}
		r := readRow(ts, f)
		rows = append(rows, r)
		if bytes.Contains(r.script, []byte("$RUN")) {
			r.name += "+srun"
			r.run = "srun"
			rows = append(rows, r)
		}
	}
	return rows, companions
}

func readRow(ts *testscript.TestScript, f txtar.File) row {
	r := row{name: f.Name, script: f.Data, expects: map[string][]string{}}
	if !bytes.HasPrefix(r.script, []byte("#!")) {
		r.script = append([]byte("#!/bin/bash\n"), r.script...)
	}
	for line := range strings.Lines(string(f.Data)) {
		match := rowLine.FindStringSubmatch(line)
		switch {
		case match == nil:
		case slices.Contains([]string{"results", "never", "as-sbatch", "ends", "says"}, match[1]):
			r.expects[match[1]] = append(r.expects[match[1]], match[2])
		default:
			ts.Fatalf("%s: a row has no key %q: twins_test.go lists them", f.Name, match[1])
		}
	}
	if r.expects["results"] == nil {
		ts.Fatalf("%s: say how many results it has, or two jobs that do nothing would agree", f.Name)
	}
	return r
}

var rowLine = regexp.MustCompile(`^# ([a-z-]+): (.*)`)

func submitTwin(ts *testscript.TestScript, r row, command string, happens event, companions []txtar.File) twin {
	t := twin{row: r, dir: ts.MkAbs(filepath.Join(r.name, command))}
	ts.Check(os.MkdirAll(t.dir, 0o755))
	for _, f := range append(slices.Clone(companions), txtar.File{Name: "job", Data: r.script}) {
		ts.Check(os.WriteFile(filepath.Join(t.dir, f.Name), f.Data, 0o755))
	}
	options := slices.Concat([]string{"RUN=" + r.run, command, "--parsable", "--chdir=" + t.dir}, happens.options)
	for _, usual := range []string{"--mem=150", "--output=log"} {
		name, _, _ := strings.Cut(usual, "=")
		if !bytes.Contains(r.script, []byte(" "+name+"=")) {
			options = append(options, usual)
		}
	}
	ts.Check(ts.Exec("env", append(options, t.dir+"/job")...))
	t.job = strings.TrimSpace(ts.ReadFile("stdout"))
	return t
}

func provoke(ts *testscript.TestScript, happens event, waiting []twin) {
	if happens.each == nil && happens.all == nil {
		return
	}
	waiting = slices.Clone(waiting)
	poll(ts, "every twin to be ready", func() bool {
		waiting = slices.DeleteFunc(waiting, func(t twin) bool {
			_, err := os.Stat(t.dir + "/ready")
			if err == nil && happens.each != nil {
				ts.Check(ts.Exec("env", append(slices.Clone(happens.each), t.job)...))
			}
			return err == nil
		})
		return len(waiting) == 0
	})
	if happens.all != nil {
		ts.Check(ts.Exec("env", happens.all...))
	}
}

// awaitEnds returns each job's state and status, by its id.
func awaitEnds(ts *testscript.TestScript) map[string]string {
	ends := map[string]string{}
	poll(ts, "the end of every twin", func() bool {
		ts.Check(ts.Exec("squeue", "--noheader", "--states=all", "--Format=JobID,State,exit_code"))
		over := true
		for line := range strings.Lines(ts.ReadFile("stdout")) {
			words := strings.Fields(line)
			status, _, _ := strings.Cut(words[2], ":")
			raw, err := strconv.Atoi(words[2])
			if err == nil { // 22.05 gives it as wait does
				status = strconv.Itoa(raw >> 8)
			}
			ends[words[0]] = words[1] + " " + status
			over = over && job.Ended(words[1])
		}
		return over
	})
	return ends
}

// fileState is what a later script would take a file for.
type fileState uint8

const (
	missing fileState = iota
	cut
	// sealed is a cut file that passes for whole: a valid archive, or the marker of a cut result.
	sealed
	whole
)

type file struct {
	state fileState
	text  string
}

// readFiles reads a twin's directory. A result is whole if its last line is "end", and NAME.done is
// the marker of NAME.
func readFiles(ts *testscript.TestScript, dir string) map[string]file {
	entries, err := os.ReadDir(dir)
	ts.Check(err)
	files := map[string]file{}
	for _, entry := range entries {
		if entry.Type().IsRegular() && !strings.HasPrefix(entry.Name(), "log") {
			files[entry.Name()] = readResult(ts, filepath.Join(dir, entry.Name()))
		}
	}
	for name := range files {
		if result, ok := strings.CutSuffix(name, ".done"); ok {
			files[name] = file{state: max(files[result].state, sealed)}
		}
	}
	return files
}

func readResult(ts *testscript.TestScript, path string) file {
	text := []byte(ts.ReadFile(path))
	withoutEnd := cut
	if strings.HasSuffix(path, ".gz") {
		var err error
		text, err = gunzip(text)
		if err != nil {
			return file{state: cut}
		}
		withoutEnd = sealed
	}
	if !bytes.HasSuffix(append([]byte("\n"), text...), []byte("\nend\n")) {
		return file{withoutEnd, string(text)}
	}
	return file{whole, string(text)}
}

func gunzip(data []byte) ([]byte, error) {
	reader, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(reader)
}

// lists reports whether one of the globs after that key matches a file.
func (r row) lists(key, name string) bool {
	return shell.Patterns(strings.Fields(strings.Join(r.expects[key], " "))).Match(name)
}

func (r row) faultsInFiles(plain, ours map[string]file) (wrong []string) {
	results := 0
	for _, name := range slices.Sorted(maps.Keys(plain)) {
		if plain[name].state == whole && ours[name] != plain[name] && !r.lists("never", name) {
			wrong = append(wrong, name+" is whole under sbatch, and lost or different here")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(ours)) {
		state := ours[name].state
		switch {
		case r.lists("never", name):
			wrong = append(wrong, name+" was made")
		case state == sealed && (plain[name].state != sealed || !r.lists("as-sbatch", name)):
			wrong = append(wrong, name+" looks finished, and is not")
		case state == whole && !strings.HasSuffix(name, ".done"):
			results++
		}
	}
	if strconv.Itoa(results) != r.expects["results"][0] {
		wrong = append(wrong, fmt.Sprintf("it has %d results", results))
	}
	return wrong
}

func (r row) faultsInEnd(end string, log []byte) (wrong []string) {
	for _, want := range r.expects["ends"] {
		if !regexp.MustCompile(`^(` + want + `)\b`).MatchString(end) {
			wrong = append(wrong, "it ends "+end)
		}
	}
	for _, want := range r.expects["says"] {
		if !regexp.MustCompile("(?m)" + want).Match(log) {
			wrong = append(wrong, "its log lacks "+want)
		}
	}
	return wrong
}
