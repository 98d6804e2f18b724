"""One-hop clusters with greedy routing between them: `qscr`, `icra` and `wca`."""
