"""Measures sniffd: its error beside baselines, its speed, and the paper's study."""
