"""The experiments of the CA-PARRoT paper."""
