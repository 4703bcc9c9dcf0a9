# Prometheus's alert rules for Quoit. They expect a job named quoit, with one cluster in it.
groups:
  - name: quoit
    rules:
      - alert: QuoitNodeDown
        expr: up{job="quoit"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer. Start it, replace it or remove it."

      - alert: QuoitPeersUnreachable
        expr: max by (job) (quoit_gossip_nodes{state="down"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Some node cannot reach {{ $value }} of its peers. See `quoit admin status`."

      - alert: QuoitQuorumLost
        expr: 2 * quoit_cluster_voters_up <= (quoit_cluster_voters > 0)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} reaches too few voters to change schema or ring."

      - alert: QuoitRequestsFailing
        expr: |
          sum by (job) (rate(quoit_request_errors_total{kind=~"unavailable|timeout|overloaded|failure|server"}[5m]))
            / sum by (job) (rate(quoit_request_duration_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of requests fail through no fault of their clients."

      - alert: QuoitRequestsSlow
        expr: |
          histogram_quantile(0.99, sum by (job, instance, operation, le)
            (rate(quoit_request_duration_seconds_bucket{operation=~"read|write"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "On {{ $labels.instance }}, one {{ $labels.operation }} in 100 takes over 250 ms. See `quoit admin top`."

      - alert: QuoitDiskFilling
        expr: quoit_disk_spare_bytes / quoit_disk_capacity_bytes < 0.15
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has little disk to spare. Add disk, or a node."

      - alert: QuoitDiskFull
        expr: quoit_disk_spare_bytes / quoit_disk_capacity_bytes < 0.02
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} is about to refuse writes, for want of disk."

      - alert: QuoitFilesDamaged
        expr: quoit_table_damaged_files > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has not mended {{ $labels.keyspace }}.{{ $labels.table }}. Run `quoit admin verify`."

      - alert: QuoitCompactionBehind
        expr: quoit_compaction_lag_bytes > 2^30
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Compaction on {{ $labels.instance }} does not keep up with writes."

      - alert: QuoitHintsDropped
        expr: increase(quoit_hints_dropped_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no room for hints, so replicas will catch up more slowly."

      - alert: QuoitRepairBehind
        expr: quoit_repair_behind_seconds > 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} may lack writes that its peers took over an hour ago."

      - alert: QuoitPurgeHeldBack
        expr: time() - min by (job) (quoit_purge_horizon_timestamp_seconds) > 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "No tombstone of the last day can be purged. `quoit admin status` says why."

      - alert: QuoitMoveStuck
        expr: |
          max by (job) (min_over_time(quoit_cluster_moving[1h])) == 1
            and sum by (job) (increase(quoit_moved_in_bytes_total[1h])) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The ring is changing, but no data has moved for an hour. `quoit admin status` says why."

      - alert: QuoitCertificateExpiring
        expr: quoit_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has a certificate, or an authority, that expires within 14 days."

      - alert: QuoitFilesRunningOut
        expr: process_open_fds{job="quoit"} / process_max_fds > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is near its limit on open files."
