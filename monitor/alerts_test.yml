# promtool test rules alerts_test.yml
# A node is well for two hours, with some noise that must raise nothing. Then everything goes wrong.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: 'up{job="quoit",instance="a"}'
        values: '1x120 0x120'
      - series: 'quoit_gossip_nodes{job="quoit",instance="a",state="down"}'
        values: '0x120 2x120'
      - series: 'quoit_cluster_voters{job="quoit",instance="a"}'
        values: '3x241'
      - series: 'quoit_cluster_voters_up{job="quoit",instance="a"}'
        values: '2x120 1x120'
      - series: 'quoit_request_duration_seconds_count{job="quoit",instance="a"}'
        values: '0+1000x241'
      - series: 'quoit_request_errors_total{job="quoit",instance="a",kind="syntax"}'
        values: '0+500x241'
      - series: 'quoit_request_errors_total{job="quoit",instance="a",kind="timeout"}'
        values: '0+5x120 650+50x120'
      - series: 'quoit_request_duration_seconds_bucket{job="quoit",instance="a",operation="read",le="0.131072"}'
        values: '0+1000x120 120900+900x120'
      - series: 'quoit_request_duration_seconds_bucket{job="quoit",instance="a",operation="read",le="1.048576"}'
        values: '0+1000x241'
      - series: 'quoit_request_duration_seconds_bucket{job="quoit",instance="a",operation="read",le="+Inf"}'
        values: '0+1000x241'
      - series: 'quoit_disk_capacity_bytes{job="quoit",instance="a"}'
        values: '100x241'
      - series: 'quoit_disk_spare_bytes{job="quoit",instance="a"}'
        values: '20x120 1x120'
      - series: 'quoit_table_damaged_files{job="quoit",instance="a",keyspace="k",table="t"}'
        values: '0x110 1x9 1x120'
      - series: 'quoit_compaction_lag_bytes{job="quoit",instance="a"}'
        values: '1000000x120 2000000000x120'
      - series: 'quoit_hints_dropped_total{job="quoit",instance="a"}'
        values: '7x120 8+1x120'
      - series: 'quoit_repair_behind_seconds{job="quoit",instance="a"}'
        values: '10x120 4000x120'
      - series: 'quoit_purge_horizon_timestamp_seconds{job="quoit",instance="a"}'
        values: '-600+60x120 -90000x120'
      - series: 'quoit_cluster_moving{job="quoit",instance="a"}'
        values: '1x241'
      - series: 'quoit_moved_in_bytes_total{job="quoit",instance="a"}'
        values: '0+100x120 12000x120'
      - series: 'quoit_certificate_expiry_timestamp_seconds{job="quoit",instance="a"}'
        values: '1219000x241'
      - series: 'process_max_fds{job="quoit",instance="a"}'
        values: '1000x241'
      - series: 'process_open_fds{job="quoit",instance="a"}'
        values: '100x120 900x120'
    promql_expr_test:
      - expr: ALERTS{alertstate="firing"}
        eval_time: 2h
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 4h
        exp_samples:
          - {labels: '{alertname="QuoitNodeDown"}', value: 1}
          - {labels: '{alertname="QuoitPeersUnreachable"}', value: 1}
          - {labels: '{alertname="QuoitQuorumLost"}', value: 1}
          - {labels: '{alertname="QuoitRequestsFailing"}', value: 1}
          - {labels: '{alertname="QuoitRequestsSlow"}', value: 1}
          - {labels: '{alertname="QuoitDiskFilling"}', value: 1}
          - {labels: '{alertname="QuoitDiskFull"}', value: 1}
          - {labels: '{alertname="QuoitFilesDamaged"}', value: 1}
          - {labels: '{alertname="QuoitCompactionBehind"}', value: 1}
          - {labels: '{alertname="QuoitHintsDropped"}', value: 1}
          - {labels: '{alertname="QuoitRepairBehind"}', value: 1}
          - {labels: '{alertname="QuoitPurgeHeldBack"}', value: 1}
          - {labels: '{alertname="QuoitMoveStuck"}', value: 1}
          - {labels: '{alertname="QuoitCertificateExpiring"}', value: 1}
          - {labels: '{alertname="QuoitFilesRunningOut"}', value: 1}
    alert_rule_test:
      - alertname: QuoitRequestsFailing
        eval_time: 4h
        exp_alerts:
          - exp_labels: {job: quoit, severity: critical}
            exp_annotations:
              summary: 5% of requests fail through no fault of their clients.
