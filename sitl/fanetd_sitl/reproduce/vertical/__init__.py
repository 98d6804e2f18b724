"""The experiments of the vertical routing paper, but for those that train a network."""
