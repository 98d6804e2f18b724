"""What the controllers know of the swarm at one moment. Nodes are numbered by their place in it."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Places = NDArray[np.intp]
Values = NDArray[np.float32]
Mask = NDArray[np.bool_]

EPOCH_S = 2.0
"""How long a plan is in use."""
LONGEST_EXPIRY_S = 60.0


class Links(Struct, frozen=True):
    """Two-way links, each listed once."""

    a: Places
    b: Places
    success: Values
    expiry: Values
    """Seconds until the link is predicted to break."""
    length: Values

    def take(self, which: Places | Mask) -> "Links":
        return Links(
            self.a[which],
            self.b[which],
            self.success[which],
            self.expiry[which],
            self.length[which],
        )


class Survey(Struct, frozen=True):
    time: float
    ids: Places
    """Ascending. An id names a node from one survey to the next."""
    plane: Places
    energy: Values
    """A share of a full battery."""
    speed: Values
    queue: Values
    position: Values
    """Metres from any nearby point, or NaN."""
    links: Links
