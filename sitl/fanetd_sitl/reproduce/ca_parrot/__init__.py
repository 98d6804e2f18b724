"""The flights of the CA-PARRoT paper. docs/papers/ca-parrot.md explains them."""
