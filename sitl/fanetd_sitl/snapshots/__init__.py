"""`vertical` on graphs, with no radio or signalling, for swarms too large to fly."""
