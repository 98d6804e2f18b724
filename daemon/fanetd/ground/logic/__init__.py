"""What nodes and the ground say to each other. Like the core, it has no I/O and no clock."""
