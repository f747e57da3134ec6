# Prometheus' rules for the metrics of `xctl report --openmetrics`. The counts suit a small cluster.
groups:
  - name: xbatch
    rules:
      - alert: XbatchNodeKeepsFailingJobs
        # A node stays in the report after its repair, so the alert ends a day after the latest evidence.
        # One user's jobs are not enough, since a health-command can be that user's own.
        expr: >
          xbatch_suspect_node_jobs >= 3
          and xbatch_suspect_node_users >= 2
          and time() - xbatch_suspect_node_last_timestamp_seconds < 86400
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.node }} has been suspect in {{ $value }} jobs."
          description: Check the node, and drain it if it is at fault.

      - alert: XbatchGuardFaultsRise
        # The count falls when old faults leave the report's span.
        expr: xbatch_guard_faults - min_over_time(xbatch_guard_faults[1h]) >= 3
        labels:
          severity: warning
        annotations:
          summary: The guard has failed or could not start {{ $value }} times within an hour.
          description: Those jobs went on without it. xctl report lists them with their nodes.

      - alert: XbatchReportIsStale
        expr: time() - xbatch_report_timestamp_seconds > 3600
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The metrics of xbatch are over an hour old.
          description: The other alerts cannot fire. Check the job that runs xctl report --openmetrics.
