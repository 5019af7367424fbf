"""The visitors' port. It is given each room's status, and can import nothing that changes a room."""
