"""Probe requests in, counts out. Start at estimator.py, and then clustering.py.

There is no I/O and no clock here: time is always passed in. docs/glossary.md defines the words.
"""
