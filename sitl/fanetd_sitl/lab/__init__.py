"""Real daemons in network namespaces, in real time."""
