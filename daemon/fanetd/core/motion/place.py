"""A position as settings give it: latitude, longitude and metres above sea level."""

from typing import Annotated

from msgspec import Meta

Place = tuple[
    Annotated[float, Meta(ge=-90, le=90)],
    Annotated[float, Meta(ge=-180, le=180)],
    Annotated[float, Meta(ge=-1000, le=100_000)],
]
