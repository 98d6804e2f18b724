"""Follows every packet of a flight and turns their fates into scores."""
