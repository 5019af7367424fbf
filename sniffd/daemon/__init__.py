"""What makes a process a service: its threads, signals and systemd."""
