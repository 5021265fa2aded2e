# docs/operations.md says what to do about each. A job is one deployment, such as a rehearsal.
groups:
  - name: rinkcast
    interval: 10s
    rules:
      - alert: RinkcastFeedDown
        expr: |
          group by (job, feed) (last_over_time(rinkcast_worker_info[6h]))
          unless on (job, feed)
          (rinkcast_worker_info and on (job, instance) rinkcast_ready == 1)
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: No worker is scoring feed "{{ $labels.feed }}".
      - alert: RinkcastNoWorkers
        expr: absent(rinkcast_ready)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus reaches no rinkcast worker.
      - alert: RinkcastFeedBehind
        expr: |
          sum by (job, feed) (
            rinkcast_lag_records * on (job, instance) group_left (feed) rinkcast_worker_info
          ) > 1000
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Feed "{{ $labels.feed }}" is {{ $value }} records behind.
      - alert: RinkcastSlow
        expr: |
          histogram_quantile(0.99, sum by (job, feed, le) (
            rate(rinkcast_latency_seconds_bucket[2m])
            * on (job, instance) group_left (feed) rinkcast_worker_info
          )) > 1
        for: 3m
        labels: {severity: warning}
        annotations:
          summary: Plays of feed "{{ $labels.feed }}" take over a second.
      - alert: RinkcastRejecting
        expr: |
          sum by (job, feed) (
            increase(rinkcast_rejected_total[5m])
            * on (job, instance) group_left (feed) rinkcast_worker_info
          ) > 0
        labels: {severity: critical}
        annotations:
          summary: Records of feed "{{ $labels.feed }}" are rejected, so a game may be wrong.
      - alert: RinkcastGameInDoubt
        expr: max by (job, game) (rinkcast_game_in_doubt) > 0
        for: 20s
        labels: {severity: critical}
        annotations:
          summary: Game {{ $labels.game }} is in doubt, and off air.
      - alert: RinkcastProducerStopped
        expr: min by (job, game) (rinkcast_game_overdue_seconds) > 30
        labels: {severity: critical}
        annotations:
          summary: Game {{ $labels.game }} is live, and its producer has stopped.
      - alert: RinkcastGameOnTwoFeeds
        expr: count by (job, game) (rinkcast_game_overdue_seconds < 10) > 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Two feeds are sending game {{ $labels.game }}, so it is off air.
      - alert: RinkcastWorkerUnready
        expr: rinkcast_ready == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.instance }} is not scoring.
      - alert: RinkcastWorkerRestarting
        expr: resets(process_cpu_seconds_total[15m]) + changes(rinkcast_restarts[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.instance }} keeps restarting.
      - alert: RinkcastMixedModels
        expr: count by (job, feed) (group by (job, feed, model) (rinkcast_worker_info)) > 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Workers of one feed have run different models for half an hour.
      - alert: RinkcastModelRefused
        expr: rinkcast_model_refused > 0
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.instance }} cannot run the newest published model.
      - alert: RinkcastModelOld
        expr: |
          max by (job) (rinkcast_model_age_seconds) > 14 * 86400
          and sum by (job) (increase(rinkcast_plays_total[1d])) > 1000
        for: 2h
        labels: {severity: info}
        annotations:
          summary: Games are being played, and the model knows none of the last two weeks'.
      - alert: RinkcastUnknownPlayers
        expr: |
          sum by (job) (increase(rinkcast_unknown_players_total[1d]))
          / (sum by (job) (increase(rinkcast_players_total[1d])) > 1000) > 0.25
        labels: {severity: info}
        annotations:
          summary: The model does not know the player in over a quarter of plays.
      - alert: RinkcastXgDrift
        # With 300 expected goals, chance alone moves the ratio by about 0.06.
        expr: |
          abs(
            sum by (job) (increase(rinkcast_goals_total[14d]))
            / (sum by (job) (increase(rinkcast_xg_total[14d])) > 300) - 1
          ) > 0.2
        labels: {severity: info}
        annotations:
          summary: Goals and xG have differed by over a fifth for two weeks.
