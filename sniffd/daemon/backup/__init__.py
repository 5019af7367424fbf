"""Backs a sensor or a hub up into one file, and restores it. docs/backup.md describes the format."""
