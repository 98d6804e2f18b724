"""The ground station, and the link to it from each node. See docs/ground.md."""
