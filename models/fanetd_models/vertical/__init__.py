"""Trains the network and the table that `vertical` chooses next hops by."""
