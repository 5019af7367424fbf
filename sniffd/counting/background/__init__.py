"""What is in the room whether or not anybody is: its fixed equipment."""
