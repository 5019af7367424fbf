"""What several sniffers and their fuser say to each other, and what the fuser knows of each."""
