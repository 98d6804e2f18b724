"""Policies score the next hops that a protocol holds safe."""
