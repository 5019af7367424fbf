"""Fits a model to real devices and simulated crowds. Start at train.py. The daemon never imports this."""
