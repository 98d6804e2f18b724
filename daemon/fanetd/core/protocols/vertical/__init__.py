"""Vertical routing over clusters in three planes (Khan et al., 2022)."""
