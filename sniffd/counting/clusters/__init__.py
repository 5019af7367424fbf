"""Bursts in, clusters out: which scans could be from one type of phone in one place."""
