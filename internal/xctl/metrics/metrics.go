// Package metrics writes a report as Prometheus' metrics. All are gauges, since a report covers a span of time,
// and its files may be removed.
package metrics

import (
	"cmp"
	"io"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"xbatch/internal/record"
	"xbatch/internal/xctl/report"
)

const (
	// maxNodes bounds the series, together with otherCause. Any user can write a name into a drop box.
	maxNodes   = 20
	otherCause = "other"
)

// Write writes a report by cause, which was made at that time. node_exporter reads the format too.
func Write(out io.Writer, r report.Report, made time.Time) error {
	all := registry{prometheus.NewRegistry()}
	all.addCauses(r.Rows)
	all.addNodes(r.Nodes)
	all.set("guard_faults", "Attempts that went on without a guard, which failed or could not start.", len(r.Faults))
	all.set("report_files", "Files of events that were found.", r.Files)
	all.set("report_skipped_files", "Those that were unreadable, too large or without events.", r.Skipped)
	all.set("report_timestamp_seconds", "When the report was made.", int(made.Unix()))
	families, err := all.Gather()
	if err != nil {
		return err
	}
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToOpenMetrics(out, family); err != nil {
			return err
		}
	}
	_, err = expfmt.FinalizeOpenMetrics(out)
	return err
}

type registry struct{ *prometheus.Registry }

func (r registry) gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	gauge := prometheus.NewGaugeVec(prometheus.GaugeOpts{Namespace: "xbatch", Name: name, Help: help}, labels)
	r.MustRegister(gauge)
	return gauge
}

func (r registry) set(name, help string, value int) {
	r.gauge(name, help).WithLabelValues().Set(float64(value))
}

// addCauses gives every cause its series, so that the first event of a kind shows as a rise from 0.
func (r registry) addCauses(rows []report.Row) {
	var (
		recovered = r.gauge("finished_after_retry_jobs", "Jobs that finished after a requeue or restart.", "cause")
		stopped   = r.gauge("stopped_jobs", "Jobs that the guard stopped.", "cause")
		requeues  = r.gauge("requeues", "Requeues by the guard.", "cause")
		restarts  = r.gauge("restarts", "Restarts in place.", "cause")
		wouldStop = r.gauge("would_stop_jobs", "Observed jobs that the guard would have stopped.", "cause")
		finished  = r.gauge("finished_anyway_jobs", "Observed jobs that ended with 0 all the same.", "cause")
		wentOn    = r.gauge("went_on_seconds",
			"What observed jobs used after the guard would have stopped them.", "cause", "resource")
		finishedWentOn = r.gauge("finished_anyway_went_on_seconds",
			"The part of that used by jobs which ended with 0 all the same.", "cause", "resource")
	)
	add := func(cause string, row report.Row) {
		recovered.WithLabelValues(cause).Add(float64(row.Recovered))
		stopped.WithLabelValues(cause).Add(float64(row.Stopped))
		requeues.WithLabelValues(cause).Add(float64(row.Requeues))
		restarts.WithLabelValues(cause).Add(float64(row.Restarts))
		wouldStop.WithLabelValues(cause).Add(float64(row.WouldStop))
		finished.WithLabelValues(cause).Add(float64(row.Finished))
		addHours(wentOn, cause, row.WentOn)
		addHours(finishedWentOn, cause, row.FinishedWentOn)
	}
	known := append(record.Causes(), record.Cause(record.NoProgress), otherCause)
	for _, cause := range known {
		add(string(cause), report.Row{})
	}
	for _, row := range rows {
		if !slices.Contains(known, record.Cause(row.Name)) {
			row.Name = otherCause
		}
		add(row.Name, row)
	}
}

// addHours gives them as seconds, which is Prometheus' unit for all time.
func addHours(gauge *prometheus.GaugeVec, cause string, h report.Hours) {
	for resource, hours := range map[string]float64{"node": h.Node, "cpu": h.CPU, "gpu": h.GPU} {
		gauge.WithLabelValues(cause, resource).Add(hours * time.Hour.Seconds())
	}
}

// byUrgency keeps old evidence from hiding new, and one user's from hiding that of several.
func byUrgency(a, b report.Node) int {
	return cmp.Or(min(b.Users, 2)-min(a.Users, 2), b.Last.Compare(a.Last))
}

func (r registry) addNodes(nodes []report.Node) {
	var (
		jobs  = r.gauge("suspect_node_jobs", "Jobs in which the node was suspect.", "node")
		users = r.gauge("suspect_node_users", "Users of those jobs.", "node")
		last  = r.gauge("suspect_node_last_timestamp_seconds", "When the latest evidence came.", "node")
	)
	r.set("suspect_nodes", "Nodes that were suspect in several jobs.", len(nodes))
	nodes = slices.SortedStableFunc(slices.Values(nodes), byUrgency)
	for _, node := range nodes[:min(len(nodes), maxNodes)] {
		jobs.WithLabelValues(node.Name).Set(float64(node.Jobs))
		users.WithLabelValues(node.Name).Set(float64(node.Users))
		last.WithLabelValues(node.Name).Set(float64(node.Last.Unix()))
	}
}
