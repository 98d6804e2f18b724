"""Understands an autopilot's MAVLink. Like the core, it has no I/O and no clock."""
