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
  # A sniffd on this machine that asks for no credentials. If there is none, remove this job.
  - job_name: sniffd
    static_configs:
      - targets: ["127.0.0.1:9802"]

  # Below, paste the job that the installer prints on each sensor. Each has its own name and token.
