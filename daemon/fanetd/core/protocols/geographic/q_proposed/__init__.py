"""Q-Proposed (Nam, Hue and Anh, 2026). docs/papers/q-proposed.md gives the readings taken."""
