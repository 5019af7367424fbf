"""What is heard whether or not anybody is in the room: its fixed equipment, and people who only pass."""
