"""The routing core. It has no I/O, clock or global randomness: callers pass them in."""
