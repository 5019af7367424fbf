"""What the tests share: frames, servers, and ways to run the real program."""
