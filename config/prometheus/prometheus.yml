global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: sniffd # the alert SniffdDown looks for this name
    static_configs:
      - targets: ["127.0.0.1:9802"]
      # One entry for each further sensor, whose http.listen must be reachable from here.
      # Give its address: the builds of Prometheus from its makers cannot resolve a name in .local.
      # `sniffd fuse` labels its rooms itself, so give it no room.
      # - targets: ["192.168.1.20:9802"]
      #   labels: { room: library }
