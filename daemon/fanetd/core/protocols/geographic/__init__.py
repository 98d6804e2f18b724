"""Protocols that steer by the destination's position: `gpsr`, `qgeo` and `q-proposed`."""
