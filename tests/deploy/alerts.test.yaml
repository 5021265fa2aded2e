rule_files: [../../deploy/chart/files/alerts.yaml]
evaluation_interval: 10s
tests:
  - name: a healthy night, with one worker lost and one restart, is quiet
    interval: 1m
    input_series:
      - {series: 'rinkcast_worker_info{job="air",instance="a",model="m"}', values: 1x60}
      - {series: 'rinkcast_ready{job="air",instance="a"}', values: 1x60}
      - {series: 'rinkcast_lag_records{job="air",instance="a",partition="0"}', values: 3x60}
      - {series: 'rinkcast_rejected_total{job="air",instance="a"}', values: 4x60}
      - {series: 'rinkcast_game_overdue_seconds{job="air",instance="a",game="moved"}', values: 0x60}
      - {series: 'rinkcast_game_overdue_seconds{job="air",instance="c",game="moved"}', values: 0+60x60}
      - {series: 'rinkcast_restarts{job="air",instance="a"}', values: 0x50 1x9}
      - {series: 'process_cpu_seconds_total{job="air",instance="a"}', values: 0+1x60}
      - {series: 'rinkcast_goals_total{job="air",instance="a"}', values: 0+2x60}
      - {series: 'rinkcast_xg_total{job="air",instance="a"}', values: 0+1x60}
      - {series: 'rinkcast_worker_info{job="air",instance="b",model="m"}', values: 1x5 stale}
      - {series: 'rinkcast_ready{job="air",instance="b"}', values: 1x5 stale}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 1h, exp_samples: []}

  - name: a feed whose workers vanish is down, whatever other feeds and a rehearsal do
    interval: 10s
    input_series:
      - {series: 'rinkcast_worker_info{job="air",instance="a",feed="east"}', values: 1x5 stale}
      - {series: 'rinkcast_ready{job="air",instance="a"}', values: 1x5 stale}
      - {series: 'rinkcast_worker_info{job="air",instance="b"}', values: 1x20}
      - {series: 'rinkcast_ready{job="air",instance="b"}', values: 1x20}
      - {series: 'rinkcast_worker_info{job="rehearsal",instance="c",feed="east"}', values: 1x20}
      - {series: 'rinkcast_ready{job="rehearsal",instance="c"}', values: 1x20}
    alert_rule_test:
      - alertname: RinkcastFeedDown
        eval_time: 2m
        exp_alerts:
          - exp_labels: {job: air, feed: east, severity: critical}
            exp_annotations: {summary: No worker is scoring feed "east".}

  - name: an old model matters only while games are played
    interval: 1m
    input_series:
      - {series: 'rinkcast_model_age_seconds{job="air",instance="a"}', values: 2000000x200}
      - {series: 'rinkcast_plays_total{job="air",instance="a"}', values: 0+50x200}
      - {series: 'rinkcast_model_age_seconds{job="summer",instance="b"}', values: 2000000x200}
      - {series: 'rinkcast_plays_total{job="summer",instance="b"}', values: 0x200}
    promql_expr_test:
      - expr: count by (job) (ALERTS{alertname="RinkcastModelOld",alertstate="firing"})
        eval_time: 3h
        exp_samples: [{labels: '{job="air"}', value: 1}]

  - name: nothing is scraped
    input_series: []
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{alertname="RinkcastNoWorkers"}', value: 1}]

  - name: everything else goes wrong
    interval: 30s
    input_series:
      - {series: 'rinkcast_worker_info{job="air",instance="a",model="m"}', values: 1x80}
      - {series: 'rinkcast_ready{job="air",instance="a"}', values: 1x80}
      - {series: 'rinkcast_worker_info{job="air",instance="b",model="n"}', values: 1x80}
      - {series: 'rinkcast_ready{job="air",instance="b"}', values: 0x80}
      - {series: 'rinkcast_restarts{job="air",instance="b"}', values: 0+1x80}
      - {series: 'process_cpu_seconds_total{job="air",instance="b"}', values: 0+1x80}
      - {series: 'rinkcast_lag_records{job="air",instance="a",partition="0"}', values: 600x80}
      - {series: 'rinkcast_lag_records{job="air",instance="a",partition="1"}', values: 600x80}
      - {series: 'rinkcast_latency_seconds_bucket{job="air",instance="a",le="1.0"}', values: 0x80}
      - {series: 'rinkcast_latency_seconds_bucket{job="air",instance="a",le="2.5"}', values: 0+9x80}
      - {series: 'rinkcast_latency_seconds_bucket{job="air",instance="a",le="+Inf"}', values: 0+9x80}
      - {series: 'rinkcast_rejected_total{job="air",instance="a"}', values: 0x75 1x4}
      - {series: 'rinkcast_game_in_doubt{job="air",instance="a",game="1"}', values: 1x80}
      - {series: 'rinkcast_game_overdue_seconds{job="air",instance="a",game="2"}', values: 0+30x80}
      - {series: 'rinkcast_game_overdue_seconds{job="air",instance="a",game="3"}', values: 0x80}
      - {series: 'rinkcast_game_overdue_seconds{job="air",instance="b",game="3"}', values: 0x80}
      - {series: 'rinkcast_model_refused{job="air",instance="a"}', values: 1x80}
      - {series: 'rinkcast_players_total{job="air",instance="a"}', values: 0+100x80}
      - {series: 'rinkcast_unknown_players_total{job="air",instance="a"}', values: 0+30x80}
      - {series: 'rinkcast_goals_total{job="air",instance="a"}', values: 0+7x80}
      - {series: 'rinkcast_xg_total{job="air",instance="a"}', values: 0+10x80}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="RinkcastFeedBehind"}', value: 1}
          - {labels: '{alertname="RinkcastSlow"}', value: 1}
          - {labels: '{alertname="RinkcastRejecting"}', value: 1}
          - {labels: '{alertname="RinkcastGameInDoubt"}', value: 1}
          - {labels: '{alertname="RinkcastProducerStopped"}', value: 1}
          - {labels: '{alertname="RinkcastGameOnTwoFeeds"}', value: 1}
          - {labels: '{alertname="RinkcastWorkerUnready"}', value: 1}
          - {labels: '{alertname="RinkcastWorkerRestarting"}', value: 1}
          - {labels: '{alertname="RinkcastMixedModels"}', value: 1}
          - {labels: '{alertname="RinkcastModelRefused"}', value: 1}
          - {labels: '{alertname="RinkcastUnknownPlayers"}', value: 1}
          - {labels: '{alertname="RinkcastXgDrift"}', value: 1}
