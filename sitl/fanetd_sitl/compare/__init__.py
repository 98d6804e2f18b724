"""Routers x scenarios x seeds."""
