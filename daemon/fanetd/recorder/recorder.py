"""Notes each input of a core and its outcome. Whatever goes wrong here, routing goes on."""

import logging
import time
from math import inf
from pathlib import Path

from fanetd.core.motion.state import Forecast, Vector
from fanetd.core.motion.tracker import PATH_STEP_S, Tracker
from fanetd.core.node import Node
from fanetd.core.outputs import Output, SetRoute
from fanetd.host.inputs import Input, TimerFired, apply_input
from fanetd.recorder.disk import Disk
from fanetd.recorder.segment import Sealer, Start, Step, Steps, digest, own_release
from fanetd.recorder.snapshot import freeze

log = logging.getLogger(__name__)

FOLDER_NAME = "flight"
SEGMENTS = 8
FLUSH_EVERY_S = 2.0
STEPS_PER_BLOCK = 200
RETRY_S = 30.0
# Frames that fail their seal change nothing, and a flood of them must not push the flight out.
_NOT_AUTHENTIC = ("too_short", "other_version", "other_key", "bad_seal", "outside_mesh")


class _NotingTracker(Tracker):
    """The core's window on the real tracker, whose answers are inputs too."""

    def __init__(self, real: Tracker) -> None:
        super().__init__()
        self.step = Step(TimerFired(0.0))
        self._real = real

    def forecast(self, now: float) -> Forecast | None:
        self.step.forecasts.append(answer := self._real.forecast(now))
        return answer

    def path(
        self, now: float, seconds: float, step: float = PATH_STEP_S
    ) -> list[tuple[float, Vector]]:
        self.step.paths.append(answer := self._real.path(now, seconds, step))
        return answer


class Recorder:
    def __init__(self, state_folder: Path, megabytes: float, tracker: Tracker) -> None:
        self.tracker = _NotingTracker(tracker)
        """The one to give to the core."""
        self._problem: str | None = None
        self._disk = Disk(state_folder / FOLDER_NAME, int(megabytes * 1e6))
        self._segment_bytes = megabytes * 1e6 / SEGMENTS
        self._release = own_release()
        self._keys: list[bytes] = []
        self._node: Node | None = None
        self._sealer: Sealer | None = None
        self._steps: list[Step] = []
        self._written = 0
        self._flush_at = -inf

    def set_keys(self, keys: list[bytes]) -> None:
        self._keys = keys
        self.end_segment()

    def end_segment(self) -> None:
        """For when the core has been changed by other than an input, which no replay would do."""
        self._node = None

    def apply_input(self, node: Node, event: Input) -> list[Output]:
        if event.now >= self._flush_at or node is not self._node:
            self._turn_page(node, event.now)
        # The step is noted first, so that an input that crashes the core is in the record.
        self.tracker.step = step = Step(event)
        self._steps.append(step)
        refused = _count_strangers(node)
        outputs = apply_input(node, event)
        if outputs:
            step.digest = digest(outputs)
            step.routes = [each for each in outputs if isinstance(each, SetRoute)]
        elif _count_strangers(node) != refused:
            self._steps.pop()
        if len(self._steps) >= STEPS_PER_BLOCK:
            self._flush()
        return outputs

    def warnings(self) -> list[str]:
        return [self._problem] if self._problem else []

    def close(self) -> None:
        self._flush()
        self._disk.close()

    def _turn_page(self, node: Node, now: float) -> None:
        self._flush()
        self._flush_at = now + FLUSH_EVERY_S
        if self._sealer and self._disk.problem and node is self._node:
            self._give_up(self._disk.problem, now)
        elif not self._sealer or node is not self._node or self._written > self._segment_bytes:
            self._begin_segment(node, now)
        else:
            self._problem = None

    def _begin_segment(self, node: Node, now: float) -> None:
        self._node = node
        try:
            snapshot = freeze(node, self._keys)
        except Exception as error:  # a user's protocol or policy may hold anything
            return self._give_up(f"the core's state cannot be saved: {error}", now)
        self._sealer, self._written = Sealer(self._keys[0]), 0
        start = self._sealer.seal(Start(snapshot, self._release))
        self._disk.write(self._sealer.header + start, begins_segment=True)

    def _give_up(self, reason: str, now: float) -> None:
        problem = f"the flight is not being recorded: {reason}"
        if problem != self._problem:
            log.warning("%s", problem)
        self._problem, self._sealer, self._flush_at = problem, None, now + RETRY_S

    def _flush(self) -> None:
        steps, self._steps = self._steps, []
        if steps and self._sealer:
            block = self._sealer.seal(Steps(time.time() - time.monotonic(), steps))
            self._written += len(block)
            self._disk.write(block, begins_segment=False)


def _count_strangers(node: Node) -> int:
    return sum(filter(None, map(node.dropped.get, _NOT_AUTHENTIC)))
