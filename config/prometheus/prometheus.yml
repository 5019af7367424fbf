global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["127.0.0.1:9093"]

scrape_configs:
  # For the demo, or a sniffd on this machine with neither HTTPS nor credentials, remove the # before these lines.
  #- job_name: sniffd
  #  static_configs:
  #    - targets: ["127.0.0.1:9802"]

  # Below, paste the job of each installed sensor or hub. It is on its page, under Settings.
