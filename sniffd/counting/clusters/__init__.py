"""Bursts in, clusters out: which scans one device sent. Several windows go through each step together."""
