"""The courier's disk, and its two ports on the loopback."""
