"""The HTTP server, and who may use it. The pages for each audience have a folder."""
