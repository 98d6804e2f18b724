"""The inside of a frame: typed sections, of which a reader skips those it does not know."""

GREETINGS = 0
BEACON = 1
MOTION = 2
REPORTS = 3
HELLO = 4
MESSAGE = 5
PROBE = 6
PROBE_REPLY = 7
PREFIXES = 8
FAREWELL = 9
VITALS = 10
TREE = 11
LOCATIONS = 12
COURIER = 13
RING = 14

SECTION_HEADER = 2
_LENGTH_BITS = 12
_LENGTH_MASK = (1 << _LENGTH_BITS) - 1

Sections = dict[int, bytes]


class BadFrame(Exception):
    """A frame that must be dropped. Its one argument is the reason to count it under."""


def pack_sections(sections: Sections) -> bytes:
    body = b""
    for kind, content in sections.items():
        if len(content) > _LENGTH_MASK:
            raise ValueError(f"a section holds at most {_LENGTH_MASK} bytes, not {len(content)}")
        body += (kind << _LENGTH_BITS | len(content)).to_bytes(SECTION_HEADER) + content
    return body


def unpack_sections(body: bytes) -> Sections:
    sections = {}
    at, size = 0, len(body)
    while at < size - 1:
        first, start = body[at], at + SECTION_HEADER
        at = start + ((first << 8 | body[at + 1]) & _LENGTH_MASK)
        sections[first >> 4] = body[start:at]
    if at != size:
        raise BadFrame("malformed")
    return sections
