"""Bursts in, clusters out: which scans could be from one model of phone in one place."""
