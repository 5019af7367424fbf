"""Probe requests in, counts out: bursts → observations → clusters → devices. Start at estimator.py.

There is no I/O and no clock here: time is always passed in. docs/glossary.md defines the words.
"""
