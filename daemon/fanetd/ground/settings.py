"""The `[mqtt]` table, which nodes and the ground station share."""

from typing import Annotated

from msgspec import Meta, Struct

UP, DOWN = "up", "down"  # topics are TOPIC/up/ADDRESS and TOPIC/down/ADDRESS
TREE = "tree"  # and, for controllers, TOPIC/tree/up/ADDRESS and TOPIC/tree/down/ADDRESS
REPORT_EVERY_S = 2.0

Host = Annotated[str, Meta(pattern=r"^[\w:][\w.:-]{0,252}\Z")]
Port = Annotated[int, Meta(ge=1, le=65535)]


class Broker(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    host: Host
    port: Port = 1883
    username: str | None = None
    password: str | None = None
    topic: Annotated[str, Meta(max_length=64)] = "fanetd"

    def __post_init__(self) -> None:
        if not (all(self.topic.split("/")) and self.topic.isprintable()) or (
            set(self.topic) & set("+#$")
        ):
            raise ValueError("`topic` must be printable words between slashes, without + # or $")
        if self.password and not self.username:
            raise ValueError("`password` needs a `username`")

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class Mqtt(Broker, frozen=True, forbid_unknown_fields=True, kw_only=True):
    interval_s: Annotated[float, Meta(ge=0.2, le=60)] = REPORT_EVERY_S
    """Between a node's reports. A large swarm stretches it."""
