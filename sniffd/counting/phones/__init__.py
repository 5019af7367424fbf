"""Clusters in, devices out. Most clusters are one device; the size of a dense one is estimated."""
