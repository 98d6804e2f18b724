"""Parts that a protocol may add to its node. Each has a section of the frame to itself."""
