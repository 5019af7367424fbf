"""Probe requests in, counts out. Start at estimator.py, then window_count.py and clustering.py.

There is no I/O and no clock here: time is always passed in. docs/counts.md defines the words.
"""
