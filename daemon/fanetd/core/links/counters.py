"""Per-station counters, which some radio drivers keep. Routing works without them."""

from msgspec import Struct


class StationCounters(Struct, frozen=True, gc=False):
    """Running totals for one neighbour. `sent` includes the packets that then failed."""

    link_address: bytes
    signal_dbm: float | None
    sent: int
    failed: int
    retries: int
    queued: int = 0
    """Packets that are waiting for this neighbour now."""
