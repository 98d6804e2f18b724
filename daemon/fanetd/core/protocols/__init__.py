"""Protocols decide what nodes tell each other and which next hops are candidates."""
