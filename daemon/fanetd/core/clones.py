"""Notices two radios that share one address, as happens when an SD card is cloned."""

from ipaddress import IPv4Address

MEMORY_S = 30.0


class Clones:
    def __init__(self) -> None:
        self._sightings: dict[int, list[tuple[float, bytes]]] = {}

    def note(self, address: int, link_address: bytes, now: float) -> None:
        """An address has been heard from another radio than the last time."""
        self._sightings[address] = [*self._sightings.get(address, [])[-2:], (now, link_address)]

    def warnings(self, now: float) -> list[str]:
        """One change is a replaced radio. Changing back soon afterwards takes two radios."""
        return [
            f"two nodes have the address {IPv4Address(address)}: "
            + " and ".join(sorted(radio.hex(":") for _, radio in sightings[1:]))
            for address, sightings in self._sightings.items()
            if len(sightings) == 3 and now - sightings[0][0] < MEMORY_S
        ]
