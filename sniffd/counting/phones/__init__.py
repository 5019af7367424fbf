"""Clusters in, devices out: how many phones sent each cluster. Start at features.py."""
