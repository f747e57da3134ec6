package cli

import (
	"strings"
	"testing"

	"xbatch/internal/job"
	"xbatch/internal/plan"
	"xbatch/internal/settings"
	"xbatch/internal/slurm/options"
	"xbatch/rewrite"
)

func TestNotes(t *testing.T) {
	for _, c := range []struct{ ours, name, value, operand, want string }{
		{name: "mem", value: "4G"},
		{ours: "--on-timeout=requeue", name: "no-requeue", want: "--no-requeue wins"},
		{ours: "--on-timeout=requeue --guard=observe", want: "guard is observe"},
		{operand: "--x-on-oom=warn", want: "--x-on-oom follows the script"},
		{
			ours: "--on-oom=retry --max-mem=4G", name: "mem", value: "4096",
			want: "max-mem (4G) is not above --mem=4096,",
		},
		{
			ours: "--on-oom=retry --max-mem=4G", name: "mem-per-cpu", value: "8g",
			want: "max-mem (4G) is not above --mem-per-cpu=8g,",
		},
		{ours: "--on-oom=retry --max-mem=4G", name: "mem", value: "4095M"},
		{ours: "--on-oom=retry --max-mem=4G"},
		{ours: "--max-mem=1G", name: "mem", value: "4G"},
	} {
		set, err := settings.ParseOptions(c.ours, false)
		if err != nil {
			t.Fatal(err)
		}
		d := Decision{Choices: settings.Choices{Settings: settings.Default()}.Apply(set...)}
		given := options.Flags{{Name: c.name, Value: c.value, HasValue: c.value != ""}}
		_, p := d.Plan(rewrite.Request{Given: given}, plan.Install{}, job.Site{})
		got := strings.Join(notes(d, p, given, []string{"job.sh", c.operand}), "\n")
		if !strings.HasPrefix(got, c.want) || c.want == "" && got != "" || strings.Contains(got, "\n") {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
