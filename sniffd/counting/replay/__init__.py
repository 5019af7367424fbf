"""Recorded frames, put in order and run through the pipeline on their own time. Start at ticks.py."""
