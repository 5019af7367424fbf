"""Simulated crowds of known size, from synthetic or recorded phones."""
