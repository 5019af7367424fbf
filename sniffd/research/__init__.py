"""Simulated crowds, training, evaluation, and the paper's study. Counting needs none of it."""
