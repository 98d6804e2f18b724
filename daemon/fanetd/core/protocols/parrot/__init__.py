"""PARRoT and CA-PARRoT: Q-learning over flooded chirps. See docs/papers/ca-parrot.md."""
