"""Ticks as Prometheus metrics, tables and plots."""
