"""Trains the classifier that tells `ca-parrot` its radio environment."""
