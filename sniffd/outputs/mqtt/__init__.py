"""The connection to an MQTT broker, and what is published there for Home Assistant."""
