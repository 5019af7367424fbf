"""From devices to people: head counts, the fit to them, and the map that it gives."""
