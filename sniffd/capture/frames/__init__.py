"""Bytes in, records out. No I/O."""
