"""Tells people of faults and full rooms, and sends them summaries."""
