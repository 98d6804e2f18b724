"""The learned policies of `predictive`."""
