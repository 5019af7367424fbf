"""One count for a room with several sniffers: their messages, their sender, and the fuser."""
