"""Forecasts a room's count from its past counts. No I/O, and no clock. docs/visitors.md has the method."""
