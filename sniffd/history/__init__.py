"""Stored ticks and head counts, and the one way to sum them up."""
