"""Running the bundled networks, whose weights are in `weights/`."""
