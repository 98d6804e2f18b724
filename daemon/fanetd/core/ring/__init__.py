"""A node's side of the ring of millimetre-wave links. See docs/ring.md."""
