package options

import (
	"slices"
	"strings"
	"testing"
	"time"

	"xbatch/internal/dev/mutate"
)

func show(line Line) string {
	var parts []string
	for _, c := range line.Components {
		parts = append(parts, strings.Join(c.Flags.Words(), " ")+"|"+strings.Join(line.Args[c.Operand:c.End], " "))
	}
	return strings.Join(parts, " & ")
}

func TestScanLine(t *testing.T) {
	plugin := func(name string) (string, Arity, bool) {
		switch name {
		case "image":
			return name, Required, true
		case "res": // unique before 24.05
			return "reservation", Required, true
		case "ext":
			return name, Optional, true
		}
		return "", None, false
	}
	for _, c := range []struct {
		command    Command
		args, want string
	}{
		{Sbatch, "", "|"},
		{Sbatch, "-vHN2 job -N3", "--verbose --hold --nodes=2|job -N3"},
		{Sbatch, "--part low job", "--partition=low|job"},
		{Sbatch, "--time 5 job", "--time=5|job"},
		{Sbatch, "--exclusive job", "--exclusive|job"},
		{Sbatch, "--exclusive=user job", "--exclusive=user|job"},
		{Sbatch, "-koff -k job", "--no-kill=off --no-kill|job"},
		{Sbatch, "-J -x -- -job", "--job-name=-x|-job"},
		{Sbatch, "--comment= - a", "--comment=|- a"},
		{Sbatch, "-W job", "--wait|job"},
		{Srun, "-W 5 cmd", "--wait=5|cmd"},
		{Sbatch, "-n1 : -n2 job a : b", "--ntasks=1| & --ntasks=2|job a : b"},
		{Srun, "-n1 a x : -n2 b", "--ntasks=1|a x & --ntasks=2|b"},
		{Srun, "--image alpine cmd", "--image=alpine|cmd"},
		{Sbatch, "--res night job", "--reservation=night|job"},
		{Sbatch, "--ext job", "--external|job"},
		{Sbatch, "--partiton=low job", "sbatch has no option --partiton; did you mean --partition?"},
		{Sbatch, "-l job", "sbatch has no option -l"},
		{Sbatch, "-J", "--job-name needs a value"},
		{Sbatch, "-J : job", "--job-name needs a value"},
	} {
		line, err := Scanner{c.command, plugin}.ScanLine(strings.Fields(c.args))
		got := show(line)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s %s: got %q, want %q", c.command, c.args, got, c.want)
		}
	}
}

func TestSplitDirective(t *testing.T) {
	for text, want := range map[string]string{
		` a#b -N2`: "a", `'a\b'`: "ab", `'it\'s'`: "it's", `-J "" -N2`: "-J", `-N2 \`: "-N2", `a\ b`: "a b",
		`"a 'b'"c d`: "a 'b'c|d", `"#"`: "#", `$HOME`: "$HOME", "a\t# it's": "a", `a :b`: "error", `"a`: "error",
	} {
		words, err := SplitDirective(text)
		got := strings.Join(words, "|")
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestDirectiveErrorNamesItsLine(t *testing.T) {
	_, err := Scanner{Command: Sbatch}.Directives([]string{"#!/bin/sh", "#SBATCH -J", "#SBATCH name", "#SBATCH stray"})
	if err == nil || !strings.HasPrefix(err.Error(), `line 4: "stray"`) {
		t.Errorf("got %v", err)
	}
}

func TestFromEnvironment(t *testing.T) {
	env := map[string]string{
		"SBATCH_NO_REQUEUE": "0",
		"SBATCH_WAIT":       "",
		"SBATCH_CLUSTERS":   "a",
		"SLURM_CLUSTERS":    "b",
		"SLURM_PARTITION":   "p",
	}
	flags := FromEnvironment(Sbatch, func(name string) (string, bool) {
		value, ok := env[name]
		return value, ok
	})
	got, want := flags.Words(), []string{"--clusters=a", "--clusters=b", "--wait"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestForeign(t *testing.T) {
	for _, c := range []struct{ script, want string }{
		{
			"#PBS -Vq low -l walltime=01:00:00,select=2:mem=1gb\n",
			"--partition=low --time=01:00:00 --nodes=2:mem=1gb --mem=1gb",
		},
		{"#PBS -N a\ntrue\n#BSUB -xJ b\n", "--exclusive --job-name=b"},
		{strings.Repeat("\n", 101) + "#PBS -N a\n", ""},
	} {
		got := strings.Join(FindForeign([]byte(c.script)).Flags().Words(), " ")
		if got != c.want {
			t.Errorf("%q: got %q, want %q", c.script, got, c.want)
		}
	}
}

func TestTimeLimit(t *testing.T) {
	for text, minutes := range map[string]time.Duration{
		"5": 5, "5:01": 6, "1:00:00": 60, "1-0": 1440, "1-1:30": 1530, "0-0:0:30": 1, "100000": 100000,
		"0": 0, "UNLIMITED": 0, "": 0, "1:2:3:4": 0,
	} {
		got := TimeLimit(text)
		if got != minutes*time.Minute {
			t.Errorf("%q: got %s, want %d minutes", text, got, minutes)
		}
	}
}

func TestExpandPattern(t *testing.T) {
	for pattern, want := range map[string]string{
		"a%j": "a7", "%4j.%N": "0007.n1", "%%j": "%j", `a\%j`: "a%j", "%q%": "%q%", "%3N": "n1",
	} {
		got := ExpandPattern(pattern, func(letter byte) (string, bool) {
			value, ok := map[byte]string{'j': "7", 'N': "n1"}[letter]
			return value, ok
		})
		if got != want {
			t.Errorf("%s: got %q, want %q", pattern, got, want)
		}
	}
}

// The components cover every word, and each flag lies among the options of its own.
func FuzzScanLine(f *testing.F) {
	for _, seed := range mutate.Seeds("-vN2\x00--part\x00a\x00job", "-n1\x00:\x00--\x00:\x00x", "--\xff=\x00-", "-J") {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, text string, batch bool) {
		args := strings.Split(text, "\x00")
		line, err := Scanner{Command: map[bool]Command{true: Sbatch, false: Srun}[batch]}.ScanLine(args)
		next := 0
		for _, c := range line.Components {
			if c.Start != next || c.Operand < c.Start || c.End < c.Operand {
				t.Fatalf("%q: component %+v", args, c)
			}
			for _, flag := range c.Flags {
				if flag.From < c.Start || flag.To > c.Operand {
					t.Fatalf("%q: flag %+v", args, flag)
				}
			}
			next = c.End + 1
		}
		if err == nil && next != len(args)+1 {
			t.Fatalf("%q: words are left", args)
		}
	})
}

func FuzzDirective(f *testing.F) {
	seeds := mutate.Seeds("--comment=it's #1", `a\ "b`, ":x", "#!/bin/sh\n#SBATCH hetjob\n#PBS -l a=:,", "\xff\t")
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = Scanner{Command: Sbatch}.Directives(Header([]byte(text))) // must not panic
		FindForeign([]byte(text)).Flags()
		words, err := SplitDirective(QuoteDirective(text))
		if text != "" && (err != nil || !slices.Equal(words, []string{text})) {
			t.Fatalf("%q came back as %q, %v", text, words, err)
		}
	})
}
