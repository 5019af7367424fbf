"""What every other folder shares: the records of a count, errors, and files."""
