"""Plans a ring of millimetre-wave links. See docs/topology.md."""
