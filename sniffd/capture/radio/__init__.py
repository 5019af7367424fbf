"""Adapters: monitor mode, channels and recovery. Nothing here can transmit or scan."""
