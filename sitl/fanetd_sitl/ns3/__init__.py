"""Flies ns-3's own AODV and OLSR through the harness's world, and scores them the same way."""
