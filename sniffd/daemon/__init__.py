"""The running program: its rooms, their sources, periodic chores, accounts, backups and systemd."""
