"""Where a node is and where it is going."""
