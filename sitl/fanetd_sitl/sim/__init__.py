"""The routing core in virtual time."""
