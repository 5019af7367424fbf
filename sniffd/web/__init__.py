"""The HTTP server, who may use it, and the status page."""
