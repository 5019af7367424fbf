"""Where ticks go: Prometheus, MQTT and Home Assistant, tables and plots."""
