"""Thin adapters between the core and a Linux host. None makes a routing decision."""
