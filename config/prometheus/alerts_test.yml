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
              description: >-
                Check the power and network of gone, then run `sudo sniffd doctor` on it.
                If it is well, Prometheus's page of targets says what is wrong with the job sniffd.

  - name: under any job's name, a hub that is down names each of its rooms, as they were last called, for over a day
    interval: 1m
    input_series:
      - { series: 'up{job="library", instance="hub"}', values: 1x4 0x1500 1x5 }
      - { series: 'sniffd_capture_up{job="library", instance="hub", room="lab"}', values: 1x4 stale }
      - { series: 'sniffd_room_info{job="library", instance="hub", room="lab", name="Old"}', values: 1 1 stale }
      - { series: 'sniffd_room_info{job="library", instance="hub", room="lab", name="Lab 6"}', values: _ _ 1 1 1 stale }
      - { series: 'sniffd_capture_up{job="library", instance="hub", room="hall"}', values: 1x4 stale }
    alert_rule_test:
      - { alertname: SniffdDown, eval_time: 1508m, exp_alerts: [] }
      - alertname: SniffdDown
        eval_time: 25h
        exp_alerts:
          - exp_labels: { severity: critical, job: library, instance: hub, room: lab, name: Lab 6 }
            exp_annotations:
              summary: Lab 6 does not answer
              description: &hub_down >-
                Check the power and network of hub, then run `sudo sniffd doctor` on it.
                If it is well, Prometheus's page of targets says what is wrong with the job library.
          - exp_labels: { severity: critical, job: library, instance: hub, room: hall }
            exp_annotations:
              summary: hall does not answer
              description: *hub_down

  - name: a sensor that never answered is known by its port
    interval: 1m
    input_series:
      - { series: 'up{job="library", instance="pi:9802"}', values: 0x10 }
    alert_rule_test:
      - alertname: SniffdDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: { severity: critical, job: library, instance: "pi:9802" }
            exp_annotations:
              summary: pi:9802 does not answer
              description: >-
                Check the power and network of pi:9802, then run `sudo sniffd doctor` on it.
                If it is well, Prometheus's page of targets says what is wrong with the job library.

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
              description: >-
                Check that its sensor has power, and that the Wi-Fi adapter is plugged in.
                The status page at pi names the cause.
          - exp_labels: { severity: critical, instance: hub, room: lab }
            exp_annotations:
              summary: lab hears nothing
              description: >-
                Check that its sensor has power, and that the Wi-Fi adapter is plugged in.
                The status page at hub names the cause.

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
              description: Estimates are failing or late. Read `journalctl -u 'sniffd*'` on pi.
          - exp_labels: { severity: warning, instance: hub, room: lab }
            exp_annotations:
              summary: lab listens, but has no current count
              description: Estimates are failing or late. Read `journalctl -u 'sniffd*'` on hub.

  - name: steady losses alert; a trickle, or damage in the air, does not
    interval: 1m
    input_series:
      - { series: 'sniffd_capture_up{instance="pi"}', values: 1x40 }
      - { series: 'sniffd_capture_up{instance="hub", room="lab"}', values: 1x40 }
      - { series: 'sniffd_capture_up{instance="noisy"}', values: 1x40 }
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
              description: Over 1% come faster than they can be handled. Check the load of pi.
          - exp_labels: { severity: warning, instance: hub, room: lab }
            exp_annotations:
              summary: lab loses frames
              description: Over 1% come faster than they can be handled. Check the load of hub.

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
              description: Open the status page at pi, which says what to do.

  - name: a sensor's lasting problem alerts, even as its cause changes; a passing one does not
    interval: 1m
    input_series:
      - { series: 'sniffd_capture_up{instance="hub", room="lab"}', values: 1x40 }
      - { series: 'sniffd_room_info{instance="hub", room="lab", name="Lab 6"}', values: 1x40 }
      - { series: 'sniffd_sniffer_problem{instance="hub", room="lab", sniffer="door", reason="late"}', values: 1x5 0x9 }
      - { series: 'sniffd_sniffer_problem{instance="hub", room="lab", sniffer="door", reason="silent"}', values: 0x5 1x9 }
      - { series: 'sniffd_sniffer_problem{instance="hub", room="lab", sniffer="desk", reason="late"}', values: 1x5 0x9 }
    alert_rule_test:
      - alertname: SniffdSnifferProblem
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, instance: hub, room: lab, name: Lab 6, sniffer: door }
            exp_annotations:
              summary: Sensor door in Lab 6 has a problem
              description: Check its power and network. The room's status page at hub names the cause.

  - name: each room has its own capacity or no alert, and people count before devices
    interval: 1m
    input_series:
      - { series: 'sniffd_capture_up{instance="uncalibrated"}', values: 1x40 }
      - { series: 'sniffd_capture_up{instance="unlimited"}', values: 1x40 }
      - { series: 'sniffd_capture_up{instance="hub", room="hall"}', values: 1x40 }
      - { series: 'sniffd_capture_up{instance="hub", room="lab"}', values: 1x40 }
      - { series: 'sniffd_room_capacity_people{instance="uncalibrated"}', values: 50x20 }
      - { series: 'sniffd_devices{instance="uncalibrated"}', values: 60x20 }
      - { series: 'sniffd_people{instance="unlimited"}', values: 900x20 }
      - { series: 'sniffd_room_capacity_people{instance="hub", room="hall"}', values: 50x20 }
      - { series: 'sniffd_devices{instance="hub", room="hall"}', values: 80x20 }
      - { series: 'sniffd_people{instance="hub", room="hall"}', values: 40x20 }
      - { series: 'sniffd_room_info{instance="hub", room="lab", name="Lab 6"}', values: 1x20 }
      - { series: 'sniffd_room_capacity_people{instance="hub", room="lab"}', values: 12x20 }
      - { series: 'sniffd_people{instance="hub", room="lab"}', values: 14.2x20 }
    alert_rule_test:
      - { alertname: SniffdRoomOverCapacity, eval_time: 9m, exp_alerts: [] }
      - alertname: SniffdRoomOverCapacity
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, instance: uncalibrated }
            exp_annotations:
              summary: uncalibrated is over capacity
              description: >-
                The estimate is 60 people or, with no calibration, devices.
                Have a look, and send newcomers to another room.
          - exp_labels: { severity: warning, instance: hub, room: lab, name: Lab 6 }
            exp_annotations:
              summary: Lab 6 is over capacity
              description: >-
                The estimate is 14 people or, with no calibration, devices.
                Have a look, and send newcomers to another room.

  - name: a history that stays unsaved is an alert; a short fault is not
    interval: 1m
    input_series:
      - { series: 'sniffd_capture_up{instance="full"}', values: 1x40 }
      - { series: 'sniffd_capture_up{instance="locked"}', values: 1x40 }
      - { series: 'sniffd_history_up{instance="full"}', values: 0x20 }
      - { series: 'sniffd_history_up{instance="locked"}', values: 1x10 0x4 1x5 }
    alert_rule_test:
      - alertname: SniffdHistoryNotSaved
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, instance: full }
            exp_annotations:
              summary: full cannot save its history
              description: It goes on counting. Check the disk of full, whose status page names the cause.

  - name: a record of head counts that has gone bad is an alert; a slip that is corrected is not
    interval: 1m
    input_series:
      - { series: 'sniffd_capture_up{instance="moved"}', values: 1x40 }
      - { series: 'sniffd_capture_up{instance="slip"}', values: 1x40 }
      - { series: 'sniffd_calibration_drifted{instance="moved"}', values: 1x20 }
      - { series: 'sniffd_calibration_drifted{instance="slip"}', values: 0x10 1x4 0x5 }
    alert_rule_test:
      - alertname: SniffdCalibrationDrifted
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, instance: moved }
            exp_annotations:
              summary: moved no longer agrees with its head counts
              description: >-
                Most of the last head counts were out of range. Correct any slip, see whether the sensor was moved,
                and count the room again on a few days.

  - name: a broker that stays away is an alert; one that restarts is not
    interval: 1m
    input_series:
      - { series: 'sniffd_capture_up{instance="cut", room="lab"}', values: 1x40 }
      - { series: 'sniffd_capture_up{instance="fine"}', values: 1x40 }
      - { series: 'sniffd_mqtt_connected{instance="cut"}', values: 0x20 }
      - { series: 'sniffd_mqtt_connected{instance="fine"}', values: 1x10 0x4 1x5 }
    alert_rule_test:
      - alertname: SniffdBrokerAway
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: warning, instance: cut, room: lab }
            exp_annotations:
              summary: lab cannot reach its MQTT broker
              description: Check that the broker runs. `journalctl -u 'sniffd*'` on cut names the cause.

  - name: only a room with opening hours can be in use while it is closed
    interval: 1m
    input_series:
      - { series: 'sniffd_capture_up{instance="hub", room="lab"}', values: 1x40 }
      - { series: 'sniffd_capture_up{instance="hub", room="hall"}', values: 1x40 }
      - { series: 'sniffd_capture_up{instance="pi"}', values: 1x40 }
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
              description: Have someone look in. A device that was left behind looks the same.
