package survey

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// job has that many nodes of eight spinning ranks.
func job(nodes int) (s Survey) {
	for n := range nodes {
		node := Node{Name: fmt.Sprint("n", n+1)}
		for i := range 8 {
			node.Groups = append(node.Groups, Group{
				Kind:    Kind{Program: "solver", State: Running, Ranked: true},
				Count:   1,
				Members: []Member{{Node: node.Name, PID: 100 + i, Rank: 8*n + i}},
			})
		}
		s = append(s, node)
	}
	return s
}

func TestTheOddRankComesLast(t *testing.T) {
	s := job(16)
	s[11].Groups[5].State, s[11].Groups[5].Wait = Blocked, "nfs_wait"
	tail := Group{Kind: Kind{Program: "tail", State: Sleeping}, Count: 1, Members: []Member{{Node: "n1", PID: 7}}}
	s[0].Groups = append(s[0].Groups, tail)
	stacks := Survey{{Name: "n12", Outputs: []Output{{PID: 105, Lines: []string{"save (io.py:3)"}}}}}
	want := []string{
		"1 process (pid 7 on n1): tail, sleeping",
		"127 ranks on n1, n2, n3, n4 and 12 more: solver, running",
		"1 rank (rank 93 on n12): solver, in uninterruptible sleep (nfs_wait)",
		"    save (io.py:3)",
	}
	got := s.Report(stacks)
	if !slices.Equal(got, want) {
		t.Errorf("got:\n%s", strings.Join(got, "\n"))
	}
}

func TestSuspects(t *testing.T) {
	for name, c := range map[string]struct {
		nodes  int
		change func(Survey)
		want   string
	}{
		"all alike":         {4, func(Survey) {}, ""},
		"a job's only node": {1, func(Survey) {}, "n1"},
		"one rank sleeps":   {4, func(s Survey) { s[2].Groups[0].State = Sleeping }, "n3"},
		"one on every node": {2, func(s Survey) {
			s[0].Groups[0].State, s[1].Groups[0].State = Blocked, Blocked
		}, ""},
		"a node gives no word": {4, func(s Survey) {
			s[2].Groups[0].State, s[3] = Sleeping, Node{Name: "n4", Fault: NoAnswer}
		}, "n4"},
		"a node is lost": {4, func(s Survey) {
			s[2].Groups[0].State, s[3] = Sleeping, Node{Name: "n4", Fault: Lost}
		}, ""},
		"two ranks differ": {2, func(s Survey) {
			s[0].Groups, s[1].Groups = s[0].Groups[:1], s[1].Groups[:1]
			s[1].Groups[0].State = Sleeping
		}, ""},
	} {
		s := job(c.nodes)
		c.change(s)
		if List(s.Suspects()) != c.want {
			t.Errorf("%s: got %q", name, s.Suspects())
		}
	}
}

func TestAReportFitsOneScreen(t *testing.T) {
	s := job(16)
	for n := range s {
		for i := range s[n].Groups {
			s[n].Groups[i].Program = fmt.Sprint("program", n, i)
		}
	}
	s[3].Groups[3].State = Blocked
	lines := s.Report(nil)
	if len(lines) != maxGroups || !strings.Contains(lines[maxGroups-1], "rank 27 on n4") {
		t.Errorf("got:\n%s", strings.Join(lines, "\n"))
	}
}

func TestParseGPUs(t *testing.T) {
	got, _ := json.Marshal(ParseGPUs(`0, 97, 71234, 81559, NVIDIA H100 80GB HBM3
1, [N/A], [Insufficient Permissions], 40960, A100, MIG
WARNING: infoROM is corrupted
`))
	want := `[{"index":0,"name":"NVIDIA H100 80GB HBM3","percent":97,"memory_mb":71234,"total_mb":81559},` +
		`{"index":1,"name":"A100, MIG","total_mb":40960}]`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}
