"""The flight recorder: what a core was told and what it decided, sealed, and played back."""
