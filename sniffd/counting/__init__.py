"""Probe requests in, counts out. Start at estimator.py, which takes each window through the folders' steps:

window/ → clusters/ → sizes/, less background/, plus stations/.

There is no clock here: time is always passed in. The only file read is the model. docs/method.md explains the
steps, and docs/counts.md defines the words.
"""
