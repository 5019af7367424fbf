# Every rule keeps the labels of its sensor, with or without `room`.
groups:
  - name: sniffd-health
    rules:
      - alert: SniffdDown
        expr: up{job="sniffd"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} does not answer"
          description: Check its power and network, then `systemctl status sniffd`.

      - alert: SniffdDeaf
        expr: sniffd_capture_up == 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ or $labels.room $labels.instance }} hears nothing"
          description: The status page at {{ $labels.instance }} names the cause.

      # sniffd withdraws a stale estimate itself, so this holds whatever the sensor's clock says.
      - alert: SniffdEstimateStale
        expr: |
          sniffd_capture_up == 1 unless sniffd_devices
            unless ignoring (reason) sniffd_estimate_warning{reason="frames_unreadable"} == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.room $labels.instance }} listens, but has no current count"
          description: Estimates are failing or late. See `journalctl -u sniffd`.

      # A window that is still filling is no fault.
      - alert: SniffdCountInDoubt
        expr: sniffd_estimate_warning{reason!="partial_window"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "The count of {{ or $labels.room $labels.instance }} is in doubt: {{ $labels.reason }}"
          description: The status page at {{ $labels.instance }} says what to do.

      # Corrupt and malformed frames are left out: the air always has some.
      - alert: SniffdDroppingFrames
        expr: |
          sum without (reason) (rate(sniffd_frames_dropped_total{reason=~"kernel|window_limit"}[10m]))
            > 0.01 * rate(sniffd_probe_requests_total[10m])
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.room $labels.instance }} loses frames"
          description: Over 1% come faster than they can be handled. Check the machine's load.

      # Only `sniffd fuse` has this metric. The room goes on counting with its other sniffers.
      - alert: SniffdSnifferProblem
        expr: max without (reason) (sniffd_sniffer_problem) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Sniffer {{ $labels.sniffer }} in {{ $labels.room }} has a problem"
          description: The room's status page at {{ $labels.instance }} names the cause.

      - alert: SniffdHistoryNotSaved
        expr: sniffd_history_up == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.room $labels.instance }} cannot save its history"
          description: It goes on counting. The status page at {{ $labels.instance }} names the cause.

      - alert: SniffdBrokerAway
        expr: sniffd_mqtt_connected == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot reach its MQTT broker"
          description: Its log names the cause.

  - name: sniffd-occupancy
    rules:
      # The first line that matches a room gives its capacity: the setting room.capacity, or one of these.
      - record: sniffd:capacity:people
        expr: |
          sniffd_room_capacity_people
          or 12 + 0 * sniffd_capture_up{room="example"}
          or 50 + 0 * sniffd_capture_up

      # Without a calibration, devices stand in for people.
      - alert: SniffdRoomOverCapacity
        expr: (sniffd_people or sniffd_devices) > sniffd:capacity:people
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ or $labels.room $labels.instance }} is over capacity"
          description: The estimate is {{ printf "%.0f" $value }}.

      # Only a room with opening hours has the second metric.
      - alert: SniffdOccupiedWhileClosed
        expr: sniffd_occupied == 1 and sniffd_room_open == 0
        for: 30m
        labels:
          severity: info
        annotations:
          summary: "{{ or $labels.room $labels.instance }} is in use outside its opening hours"
          description: A device that was left behind looks the same.
