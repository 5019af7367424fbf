# promtool test rules alerts_test.yml
rule_files:
  - alerts.yml
evaluation_interval: 1m

tests:
  - name: a sensor that stays away is down; a restart, or another job, is not
    interval: 1m
    input_series:
      - { series: 'up{job="sniffd", instance="gone"}', values: 1 0x10 }
      - { series: 'up{job="sniffd", instance="restarted"}', values: 1x5 0 0 1x3 }
      - { series: 'up{job="node", instance="other"}', values: 0x11 }
    alert_rule_test:
      - { alertname: SniffdDown, eval_time: 4m, exp_alerts: [] }
      - alertname: SniffdDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, job: sniffd, instance: gone }
            exp_annotations:
              summary: gone does not answer
              description: Check its power and network, then `systemctl status sniffd`.

  - name: a deaf sensor or room is deaf, and not stale as well
    interval: 1m
    input_series:
      - { series: 'sniffd_capture_up{instance="pi"}', values: 0x20 }
      - { series: 'sniffd_capture_up{instance="hub", room="lab"}', values: 0x20 }
      - { series: 'sniffd_capture_up{instance="hub", room="hall"}', values: 0x3 1x16 }
      - { series: 'sniffd_devices{instance="hub", room="hall"}', values: _x4 0x16 }
    alert_rule_test:
      - { alertname: SniffdDeaf, eval_time: 9m, exp_alerts: [] }
      - { alertname: SniffdEstimateStale, eval_time: 20m, exp_alerts: [] }
      - alertname: SniffdDeaf
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: critical, instance: pi }
            exp_annotations:
              summary: pi hears nothing
              description: The status page at pi names the cause.
          - exp_labels: { severity: critical, instance: hub, room: lab }
            exp_annotations:
              summary: lab hears nothing
              description: The status page at hub names the cause.

  - name: a withdrawn estimate is stale; an empty room is not
    interval: 1m
    input_series:
      - { series: 'sniffd_capture_up{instance="pi"}', values: 1x20 }
      - { series: 'sniffd_devices{instance="pi"}', values: 7 7 stale }
      - { series: 'sniffd_capture_up{instance="hub", room="lab"}', values: 1x20 }
      - { series: 'sniffd_capture_up{instance="hub", room="hall"}', values: 1x20 }
      - { series: 'sniffd_devices{instance="hub", room="hall"}', values: 0x20 }
    alert_rule_test:
      - { alertname: SniffdEstimateStale, eval_time: 9m, exp_alerts: [] }
      - alertname: SniffdEstimateStale
        eval_time: 13m
        exp_alerts:
          - exp_labels: { severity: warning, instance: pi }
            exp_annotations:
              summary: pi listens, but has no current count
              description: &stale Estimates are failing or late. See `journalctl -u sniffd`.
          - exp_labels: { severity: warning, instance: hub, room: lab }
            exp_annotations:
              summary: lab listens, but has no current count
              description: *stale

  - name: steady losses alert; a trickle, or damage in the air, does not
    interval: 1m
    input_series:
      - { series: 'sniffd_probe_requests_total{instance="pi"}', values: 0+1000x30 }
      - { series: 'sniffd_frames_dropped_total{instance="pi", reason="kernel"}', values: 0+50x30 }
      - { series: 'sniffd_probe_requests_total{instance="hub", room="lab"}', values: 0+1000x30 }
      - series: 'sniffd_frames_dropped_total{instance="hub", room="lab", reason="window_limit"}'
        values: 0+50x30
      - { series: 'sniffd_probe_requests_total{instance="noisy"}', values: 0+1000x30 }
      - { series: 'sniffd_frames_dropped_total{instance="noisy", reason="kernel"}', values: 0+1x30 }
      - { series: 'sniffd_frames_dropped_total{instance="noisy", reason="corrupt"}', values: 0+500x30 }
    alert_rule_test:
      - { alertname: SniffdDroppingFrames, eval_time: 10m, exp_alerts: [] }
      - alertname: SniffdDroppingFrames
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: pi }
            exp_annotations:
              summary: pi loses frames
              description: &losing Over 1% come faster than they can be handled. Check the machine's load.
          - exp_labels: { severity: warning, instance: hub, room: lab }
            exp_annotations:
              summary: lab loses frames
              description: *losing

  - name: a lasting warning alerts with its reason, and a lost count is not stale as well
    interval: 1m
    input_series:
      - { series: 'sniffd_capture_up{instance="pi"}', values: 1x20 }
      - { series: 'sniffd_estimate_warning{instance="pi", reason="frames_unreadable"}', values: 1x20 }
      - { series: 'sniffd_estimate_warning{instance="pi", reason="partial_window"}', values: 1x20 }
      - { series: 'sniffd_estimate_warning{instance="pi", reason="no_signal"}', values: 1x5 0x14 }
    alert_rule_test:
      - { alertname: SniffdEstimateStale, eval_time: 20m, exp_alerts: [] }
      - alertname: SniffdCountInDoubt
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: pi, reason: frames_unreadable }
            exp_annotations:
              summary: "The count of pi is in doubt: frames_unreadable"
              description: The status page at pi says what to do.

  - name: a sniffer's lasting problem alerts, even as its cause changes; a passing one does not
    interval: 1m
    input_series:
      - { series: 'sniffd_sniffer_problem{instance="hub", room="lab", sniffer="door", reason="late"}', values: 1x5 0x9 }
      - { series: 'sniffd_sniffer_problem{instance="hub", room="lab", sniffer="door", reason="silent"}', values: 0x5 1x9 }
      - { series: 'sniffd_sniffer_problem{instance="hub", room="lab", sniffer="desk", reason="late"}', values: 1x5 0x9 }
    alert_rule_test:
      - alertname: SniffdSnifferProblem
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, instance: hub, room: lab, sniffer: door }
            exp_annotations:
              summary: Sniffer door in lab has a problem
              description: The room's status page at hub names the cause.

  - name: each room has its capacity, and people count before devices
    interval: 1m
    input_series:
      - { series: 'sniffd_capture_up{instance="uncalibrated"}', values: 1x20 }
      - { series: 'sniffd_devices{instance="uncalibrated"}', values: 60x20 }
      - { series: 'sniffd_capture_up{instance="hub", room="hall"}', values: 1x20 }
      - { series: 'sniffd_devices{instance="hub", room="hall"}', values: 80x20 }
      - { series: 'sniffd_people{instance="hub", room="hall"}', values: 40x20 }
      - { series: 'sniffd_capture_up{instance="hub", room="example"}', values: 1x20 }
      - { series: 'sniffd_people{instance="hub", room="example"}', values: 14.2x20 }
    alert_rule_test:
      - { alertname: SniffdRoomOverCapacity, eval_time: 9m, exp_alerts: [] }
      - alertname: SniffdRoomOverCapacity
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, instance: uncalibrated }
            exp_annotations:
              summary: uncalibrated is over capacity
              description: The estimate is 60.
          - exp_labels: { severity: warning, instance: hub, room: example }
            exp_annotations:
              summary: example is over capacity
              description: The estimate is 14.

  - name: a capacity in the settings beats those of the rule
    interval: 1m
    input_series:
      - { series: 'sniffd_capture_up{instance="small"}', values: 1x20 }
      - { series: 'sniffd_room_capacity_people{instance="small"}', values: 6x20 }
      - { series: 'sniffd_people{instance="small"}', values: 8x20 }
      - { series: 'sniffd_capture_up{instance="large"}', values: 1x20 }
      - { series: 'sniffd_room_capacity_people{instance="large"}', values: 200x20 }
      - { series: 'sniffd_people{instance="large"}', values: 80x20 }
    alert_rule_test:
      - alertname: SniffdRoomOverCapacity
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, instance: small }
            exp_annotations:
              summary: small is over capacity
              description: The estimate is 8.

  - name: a history that stays unsaved is an alert; a short fault is not
    interval: 1m
    input_series:
      - { series: 'sniffd_history_up{instance="full"}', values: 0x20 }
      - { series: 'sniffd_history_up{instance="locked"}', values: 1x10 0x4 1x5 }
    alert_rule_test:
      - alertname: SniffdHistoryNotSaved
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, instance: full }
            exp_annotations:
              summary: full cannot save its history
              description: It goes on counting. The status page at full names the cause.

  - name: a broker that stays away is an alert; one that restarts is not
    interval: 1m
    input_series:
      - { series: 'sniffd_mqtt_connected{instance="cut"}', values: 0x20 }
      - { series: 'sniffd_mqtt_connected{instance="fine"}', values: 1x10 0x4 1x5 }
    alert_rule_test:
      - alertname: SniffdBrokerAway
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, instance: cut }
            exp_annotations:
              summary: cut cannot reach its MQTT broker
              description: Its log names the cause.

  - name: only a room with opening hours can be in use while it is closed
    interval: 1m
    input_series:
      - { series: 'sniffd_occupied{instance="hub", room="lab"}', values: 1x40 }
      - { series: 'sniffd_room_open{instance="hub", room="lab"}', values: 0x40 }
      - { series: 'sniffd_occupied{instance="hub", room="hall"}', values: 1x40 }
      - { series: 'sniffd_room_open{instance="hub", room="hall"}', values: 1x40 }
      - { series: 'sniffd_occupied{instance="pi"}', values: 1x40 }
    alert_rule_test:
      - { alertname: SniffdOccupiedWhileClosed, eval_time: 29m, exp_alerts: [] }
      - alertname: SniffdOccupiedWhileClosed
        eval_time: 31m
        exp_alerts:
          - exp_labels: { severity: info, instance: hub, room: lab }
            exp_annotations:
              summary: lab is in use outside its opening hours
              description: A device that was left behind looks the same.
