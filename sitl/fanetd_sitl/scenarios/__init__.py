"""Scenario files: their schema, their loader and the ones that ship."""
