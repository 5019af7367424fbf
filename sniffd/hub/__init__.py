"""What sensors and their hub say to each other, and what the hub knows of each."""
