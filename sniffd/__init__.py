"""Counts the devices and people in a room from Wi-Fi probe requests.

The command line, the settings and the outputs are the public interface. Every module is internal.
"""

__version__ = "0.2.0"
