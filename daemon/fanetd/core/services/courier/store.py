"""The parcels that this node holds, and which of them the disk has yet to see."""

from collections.abc import Iterator
from math import inf

from fanetd.core.outputs import Save
from fanetd.core.services.courier.ledger import Ledger, Ranges
from fanetd.core.services.courier.parcels import Parcel

BOOKKEEPING_BYTES = 256  # so that tiny parcels are bounded too


def weight(payload: bytes) -> int:
    return len(payload) + BOOKKEEPING_BYTES


class Store:
    def __init__(self, parcels: list[Parcel], delivered: Ranges) -> None:
        self.held = {each.name: each for each in parcels}
        """In the order of arrival."""
        self.delivered = Ledger(delivered)
        self.used = sum([weight(each.payload) for each in parcels])
        self.first_expiry = min([each.expires for each in parcels], default=inf)
        self._changed: dict[bytes, None] = {}
        self._saving: dict[bytes, None] = {}

    @property
    def has_changes(self) -> bool:
        return bool(self._changed)

    def put(self, parcel: Parcel) -> None:
        if replaced := self.held.get(parcel.name):
            self.used -= weight(replaced.payload)
        self.held[parcel.name] = parcel
        self.used += weight(parcel.payload)
        self.first_expiry = min(self.first_expiry, parcel.expires)
        self._changed[parcel.name] = None

    def drop(self, name: bytes) -> None:
        self.used -= weight(self.held.pop(name).payload)
        self._changed[name] = None

    def deliver(self, names: list[bytes]) -> int:
        """Returns how many of them were held."""
        held = [name for name in dict.fromkeys(names) if name in self.held]
        for name in held:
            self.drop(name)
            self.delivered.add(name)
        return len(held)

    def drop_expired(self, now: float) -> int:
        expired = [name for name, each in self.held.items() if each.expires <= now]
        for name in expired:
            self.drop(name)
        self.first_expiry = min([each.expires for each in self.held.values()], default=inf)
        return len(expired)

    def ready(self, now: float) -> Iterator[Parcel]:
        """Those that are on the disk and still alive."""
        for name, parcel in self.held.items():
            if parcel.expires > now and name not in self._changed and name not in self._saving:
                yield parcel

    def begin_save(self) -> Save:
        self._saving, self._changed = self._changed, {}
        kept = [self.held[name] for name in self._saving if name in self.held]
        dropped = [name for name in self._saving if name not in self.held]
        return Save(kept, dropped, self.delivered.take_changes())

    def end_save(self) -> None:
        self._saving = {}
