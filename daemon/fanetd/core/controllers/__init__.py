"""Logic that runs on the ground, and steers the swarm through its tree."""
