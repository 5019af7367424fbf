"""Stored ticks and head counts, and reports on them."""
