"""Keeps a copy of the autopilot's mission."""

from math import inf
from typing import Any

from fanetd.autopilot.dialect import mavlink
from fanetd.autopilot.items import MAX_ITEMS, MissionItem, item_from_message

RETRY_S = 1.0
ATTEMPTS = 4
SOONEST_AGAIN_S = 10.0
REFRESH_S = 120.0
SECONDS_PER_ITEM = 2.0


class MissionDownload:
    """A re-upload of the same length is not announced, and an upload during a download mixes
    two missions. So a changed mission is fetched again soon, and any mission now and then.
    """

    def __init__(self) -> None:
        self.items: list[MissionItem] | None = None
        self.refused: str | None = None
        self._arriving: dict[int, MissionItem] = {}
        self._count: int | None = None
        self._next_seq = 0
        self._attempts = 0
        self._ask_at = self._began_at = self._refresh_at = -inf
        self._patience = SOONEST_AGAIN_S
        self._owes_ack = False

    def suspect(self) -> None:
        """Something contradicts the copy. Each false alarm doubles the wait for the next."""
        self._refresh_at = min(self._refresh_at, self._began_at + self._patience)

    def discard(self) -> None:
        self.items, self._patience = None, RETRY_S
        self.suspect()

    def on_count(self, message: Any, now: float) -> None:
        """Whoever asked for it, it is this vehicle's mission."""
        if message.mission_type != mavlink.MAV_MISSION_TYPE_MISSION:
            return
        self._arriving, self._next_seq, self.refused = {}, 0, None
        self._count, self._began_at, self._ask_at, self._attempts = message.count, now, now, 1
        if message.count > MAX_ITEMS:
            self.refused = f"the mission has {message.count} items, over the limit of {MAX_ITEMS}"
            self.items, self._patience = None, REFRESH_S
            self._stop(now + REFRESH_S)
        elif message.count == 0:
            self._complete(now)

    def on_item(self, message: Any, now: float) -> None:
        if message.mission_type or self._count is None or message.seq >= self._count:
            return
        self._arriving[message.seq] = item_from_message(message)
        while self._next_seq in self._arriving:
            self._next_seq, self._ask_at, self._attempts = self._next_seq + 1, now, 1
        if self._next_seq == self._count:
            self._complete(now)

    def take_requests(self, system: int, in_use: bool, now: float) -> list[Any]:
        if self._owes_ack:
            self._owes_ack = False
            return [mavlink.MAVLink_mission_ack_message(system, 1, mavlink.MAV_MISSION_ACCEPTED)]
        if not self._attempts:
            if now < self._refresh_at or not (in_use or self.items is None):
                return []
            self._attempts, self._began_at = 1, now
        elif now < self._ask_at:
            return []
        elif self._attempts > ATTEMPTS:
            self._stop(now + self._patience)
            return []
        self._attempts += 1
        self._ask_at = now + RETRY_S
        if self._count is None:
            return [mavlink.MAVLink_mission_request_list_message(system, 1)]
        return [mavlink.MAVLink_mission_request_int_message(system, 1, self._next_seq)]

    def _complete(self, now: float) -> None:
        items = [self._arriving[seq] for seq in range(self._next_seq)]
        self._owes_ack = True
        if items == self.items:
            self._stop(now + max(REFRESH_S, SECONDS_PER_ITEM * len(items)))
        else:
            self.items, self._patience = items, SOONEST_AGAIN_S / 2
            self._stop(now + SOONEST_AGAIN_S)

    def _stop(self, again_at: float) -> None:
        self._arriving, self._count, self._attempts, self._refresh_at = {}, None, 0, again_at
        self._patience = min(REFRESH_S, 2 * self._patience)
