# An alert has the labels of its sensor, and the room's `name` if the setting room.name gives one.
groups:
  # One group, since its rules run in order and every alert needs the first.
  - name: sniffd
    rules:
      # One series for each room. A sensor that stops answering keeps the rooms that it had, whatever its job
      # is called, and through a day's outage of Prometheus. One that never answered is known by its job or port.
      - record: sniffd:room:info
        expr: |
          sniffd_room_info
          or ignoring (name) 1 + 0 * sniffd_capture_up
          or on (job, instance) (
            (sniffd:room:info or on (job, instance) last_over_time(sniffd:room:info[1d]))
              and on (job, instance) up == 0
          )
          or on (job, instance) 1 + 0 * (up{job=~"sniffd.*"} or up{instance=~".+:980[23]"})

      - alert: SniffdDown
        expr: sniffd:room:info and on (job, instance) up == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ or $labels.name $labels.room $labels.instance }} does not answer"
          description: >-
            Check the power and network of {{ $labels.instance }}, then run `sudo sniffd doctor` on it.
            If it is well, Prometheus's page of targets says what is wrong with the job {{ $labels.job }}.

      - alert: SniffdDeaf
        expr: sniffd:room:info and ignoring (name) sniffd_capture_up == 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ or $labels.name $labels.room $labels.instance }} hears nothing"
          description: >-
            Check that its sensor has power, and that the Wi-Fi adapter is plugged in.
            The status page at {{ $labels.instance }} names the cause.

      # sniffd withdraws a stale estimate itself, so this holds whatever the sensor's clock says.
      - alert: SniffdEstimateStale
        expr: |
          sniffd:room:info and ignoring (name) (
            sniffd_capture_up == 1 unless sniffd_devices
              unless ignoring (reason) sniffd_estimate_warning{reason="frames_unreadable"} == 1
          )
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.name $labels.room $labels.instance }} listens, but has no current count"
          description: Estimates are failing or late. Read `journalctl -u 'sniffd*'` on {{ $labels.instance }}.

      # A window that is still filling is no fault.
      - alert: SniffdCountInDoubt
        expr: |
          (sniffd_estimate_warning{reason!="partial_window"} == 1)
            * ignoring (name, reason) group_left (name) sniffd:room:info
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The count of {{ or $labels.name $labels.room $labels.instance }} is in doubt: {{ $labels.reason }}"
          description: Open the status page at {{ $labels.instance }}, which says what to do.

      # Corrupt and malformed frames are left out: the air always has some.
      - alert: SniffdDroppingFrames
        expr: |
          sniffd:room:info and ignoring (name)
            sum without (reason) (rate(sniffd_frames_dropped_total{reason=~"kernel|window_limit"}[10m]))
              > 0.01 * rate(sniffd_probe_requests_total[10m])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.name $labels.room $labels.instance }} loses frames"
          description: Over 1% come faster than they can be handled. Check the load of {{ $labels.instance }}.

      # Only a hub has this metric. The room goes on counting with its other sensors.
      - alert: SniffdSnifferProblem
        expr: |
          (max without (reason) (sniffd_sniffer_problem) == 1)
            * ignoring (name, sniffer) group_left (name) sniffd:room:info
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Sensor {{ $labels.sniffer }} in {{ or $labels.name $labels.room }} has a problem"
          description: Check its power and network. The room's status page at {{ $labels.instance }} names the cause.

      - alert: SniffdHistoryNotSaved
        expr: sniffd:room:info and ignoring (name) sniffd_history_up == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.name $labels.room $labels.instance }} cannot save its history"
          description: It goes on counting. Check the disk of {{ $labels.instance }}, whose status page names the cause.

      - alert: SniffdCalibrationDrifted
        expr: sniffd:room:info and ignoring (name) sniffd_calibration_drifted == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.name $labels.room $labels.instance }} no longer agrees with its head counts"
          description: Most of the last head counts were out of range. Correct any slip, see whether the sensor was moved, and count the room again on a few days.

      - alert: SniffdBrokerAway
        expr: sniffd:room:info and on (job, instance) sniffd_mqtt_connected == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.name $labels.room $labels.instance }} cannot reach its MQTT broker"
          description: Check that the broker runs. `journalctl -u 'sniffd*'` on {{ $labels.instance }} names the cause.

      # Only a room with a capacity has the second metric.
      - alert: SniffdRoomOverCapacity
        expr: |
          ((sniffd_people or sniffd_devices) > sniffd_room_capacity_people)
            * ignoring (name) group_left (name) sniffd:room:info
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.name $labels.room $labels.instance }} is over capacity"
          description: >-
            The estimate is {{ printf "%.0f" $value }} people or, with no calibration, devices.
            Have a look, and send newcomers to another room.

      # Only a room with opening hours has the last metric.
      - alert: SniffdOccupiedWhileClosed
        expr: sniffd:room:info and ignoring (name) (sniffd_occupied == 1 and sniffd_room_open == 0)
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "{{ or $labels.name $labels.room $labels.instance }} is in use outside its opening hours"
          description: Have someone look in. A device that was left behind looks the same.
