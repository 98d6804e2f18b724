"""Where an autopilot is, as `--mavlink` spells it."""

import re
from dataclasses import dataclass

from fanetd.errors import UserError

DEFAULT_BAUD = 115_200


@dataclass(frozen=True)
class Endpoint:
    kind: str
    place: str
    number: int
    """A port or a baud rate."""

    def __str__(self) -> str:
        return f"{self.kind}:{self.place}:{self.number}"


def parse_endpoint(text: str) -> Endpoint:
    if found := re.fullmatch(r"(udpin|udpout|udp|tcp):(.+):(\d{1,5})", text):
        if 0 < int(found[3]) < 65536:
            return Endpoint("udpin" if found[1] == "udp" else found[1], found[2], int(found[3]))
    elif found := re.fullmatch(r"(?:serial:)?(/.+?)(?:[:,](\d{3,8}))?", text):
        return Endpoint("serial", found[1], int(found[2] or DEFAULT_BAUD))
    raise UserError(
        f"`mavlink` is {text!r}: use udpin:HOST:PORT, udpout:HOST:PORT, tcp:HOST:PORT "
        "or serial:/dev/DEVICE:BAUD"
    )
