"""The pages and data for those who run the rooms. Start at routes.py."""
