"""Plays a segment through a core again, and checks that it decides the same."""

from collections.abc import Collection, Iterator
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import Any

from msgspec import msgpack

from fanetd.core.motion.geodesy import to_geodetic
from fanetd.core.motion.state import Forecast, Vector
from fanetd.core.motion.tracker import PATH_STEP_S, Tracker
from fanetd.core.node import Node
from fanetd.core.outputs import SetRoute
from fanetd.core.status import describe_link
from fanetd.errors import UserError
from fanetd.host.inputs import TimerFired, apply_input
from fanetd.recorder.segment import Damaged, Start, Step, Steps, digest, open_blocks, own_release
from fanetd.recorder.snapshot import thaw


class _RecitingTracker(Tracker):
    def __init__(self) -> None:
        super().__init__()
        self.step = Step(TimerFired(0.0))

    def forecast(self, now: float) -> Forecast | None:
        return self.step.forecasts.pop(0) if self.step.forecasts else None

    def path(
        self, now: float, seconds: float, step: float = PATH_STEP_S
    ) -> list[tuple[float, Vector]]:
        return self.step.paths.pop(0) if self.step.paths else []


class Playback:
    """What one segment holds. Route changes are the recorded ones, even if the replay differs."""

    def __init__(self, path: Path, keys: list[bytes], plugins: Collection[str] = ()) -> None:
        self.path = path
        self.node: Node | None = None
        self.inputs = 0
        self.differences = 0
        self.problem: str | None = None
        self._other_release: str | None = None
        self._keys = keys
        self._plugins = plugins
        self._tracker = _RecitingTracker()

    def route_changes(self) -> Iterator[dict[str, Any]]:
        try:
            with self.path.open("rb") as file:
                blocks = open_blocks(file, self._keys)
                self._thaw(next(blocks))
                for block in blocks:
                    yield from self._play(msgpack.decode(block, type=Steps))
        except Damaged as damage:
            self.problem = str(damage)
        except OSError as error:
            raise UserError(f"cannot read {self.path}: {error.strerror}") from None
        except (UserError, ValueError) as error:
            raise UserError(f"cannot read {self.path}: {error}") from None

    def summary(self) -> str:
        """After `route_changes` has been read to its end."""
        verdict = f"{self.differences} differ" if self.differences else "the same decisions"
        replayed = f"{self.inputs} inputs, {verdict}" if self.inputs else None
        release = self._other_release and f"flown by fanetd {self._other_release}"
        return "; ".join(filter(None, [replayed, self.problem, release])) or "empty"

    def _thaw(self, block: bytes) -> None:
        try:
            start = msgpack.decode(block, type=Start)
            self._other_release = None if start.release == own_release() else start.release
            self.node = thaw(start.snapshot, self._tracker, self._keys, self._plugins)
        except Exception as error:
            self._cannot_replay(f"its snapshot cannot be loaded: {error}")

    def _play(self, block: Steps) -> Iterator[dict[str, Any]]:
        for step in block.steps:
            self.inputs += 1
            self._tracker.step = step
            context: list[dict[str, Any]] = [{}] * len(step.routes)
            try:
                if node := self.node:
                    outputs = apply_input(node, step.event)
                    self.differences += digest(outputs) != step.digest
                    context = [_context(node, each, step.event.now) for each in step.routes]
            except Exception as error:
                self._cannot_replay(f"at input {self.inputs} the core raises {error!r}")
            for route, more in zip(step.routes, context, strict=True):
                yield {
                    "time": round(step.event.now + block.clock_offset, 3),
                    "destination": str(IPv4Network((route.prefix, route.length))),
                    "next_hop": str(IPv4Address(route.next_hop)) if route.next_hop else None,
                    "position": None,
                    "link": None,
                } | more

    def _cannot_replay(self, reason: str) -> None:
        self.node, self.differences = None, self.differences + 1
        self.problem = f"{reason}; a replay needs the version, protocol and policy that flew"


def _context(node: Node, route: SetRoute, now: float) -> dict[str, Any]:
    motion, link = node.links.own_motion, node.links.known.get(route.next_hop or 0)
    return {
        "position": motion and to_geodetic(motion.position_at(now)),
        "link": link and describe_link(node, link, now),
    }
