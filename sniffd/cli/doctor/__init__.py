"""`sniffd doctor`: whether this machine and adapter can count, and what to change if not."""
