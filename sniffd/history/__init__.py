"""What is stored: ticks, head counts and the rooms' calendars."""
