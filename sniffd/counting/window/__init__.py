"""Probe requests in, a window of bursts out. Addresses become tokens here."""
