"""A cap on the airtime that one node spends on control traffic."""

# Estimates for 802.11g at its robust rates. On another radio the cap still bounds bytes.
PREAMBLE_S = 30e-6
HEADER_BYTES = 64
BROADCAST_S_PER_BYTE = 8 / 6e6
UNICAST_S_PER_BYTE = 8 / 12e6
ACK_S = 38e-6

SMALL_SWARM = 10
SMALL_SWARM_SHARE = 1.33e-3
SHARE_PER_FURTHER_NODE = 0.05e-3
FADING_SHARE = 0.4e-3
LARGEST_SHARE = 8e-3
SAVED_S = 4.0


def broadcast_airtime(size: int) -> float:
    return PREAMBLE_S + (HEADER_BYTES + size) * BROADCAST_S_PER_BYTE


def unicast_airtime(size: int, attempts: float) -> float:
    return attempts * (PREAMBLE_S + (HEADER_BYTES + size) * UNICAST_S_PER_BYTE) + ACK_S


class AirtimeBudget:
    """A token bucket in seconds of airtime, which urgent frames may overdraw."""

    def __init__(self, ms_per_s: float | None, now: float) -> None:
        self._fixed = ms_per_s is not None
        self.share = SMALL_SWARM_SHARE if ms_per_s is None else ms_per_s / 1000
        self.spent = 0.0
        self._balance = self.share * SAVED_S
        self._updated = now

    def fit(self, nodes: int, has_fading: bool) -> None:
        """A larger swarm has more to say, and under fading it must be said more often."""
        if not self._fixed:
            share = SMALL_SWARM_SHARE + max(0, nodes - SMALL_SWARM) * SHARE_PER_FURTHER_NODE
            self.share = min(LARGEST_SHARE, share + FADING_SHARE * has_fading)

    def level(self, now: float) -> float:
        """1 when full, 0 when empty, and -1 at the limit of the overdraft."""
        full = self.share * SAVED_S
        self._balance = min(full, self._balance + (now - self._updated) * self.share)
        self._updated = now
        return self._balance / full

    def spend(self, airtime: float, budgeted: bool = True) -> None:
        """What is not `budgeted` has a cap of its own, and is only counted here."""
        self._balance -= airtime if budgeted else 0.0
        self.spent += airtime

    def affordable_rate(self, now: float) -> float:
        """The share of time that regular frames may take, which shrinks as savings fall."""
        return self.share * (0.65 + 0.4 * max(-1.0, self.level(now)))
