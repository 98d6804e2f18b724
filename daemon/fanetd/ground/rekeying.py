"""What the ground station answers to `fanetd rekey`.

The ground's secret key comes with the request, and is in memory only until the rotation ends.
So neither the station's disk nor its control socket is enough to command the swarm.
"""

from collections.abc import Callable
from typing import Any

from fanetd.errors import UserError
from fanetd.files import validate
from fanetd.ground.logic.dispatcher import Dispatcher
from fanetd.ground.logic.membership import choose_members
from fanetd.ground.logic.orders import fingerprint
from fanetd.ground.logic.picture import name
from fanetd.ground.logic.rotation import STEPS
from fanetd.ground.requests import Address, Signing
from fanetd.host.control_server import Handler
from fanetd.keys import MAX_KEYS, Keyring


class _Request(Signing):
    leave_out: set[Address]
    trust: set[Address]
    allow_unsaved: bool
    confirmed: dict[str, str] | None = None


class Rekeying:
    def __init__(self, dispatcher: Dispatcher, keyring: Keyring, clock: Callable[[], float]):
        self.handlers: dict[str, Handler] = {"rekey": self._start, "keys": self.describe}
        self._dispatcher, self._keyring, self._clock = dispatcher, keyring, clock

    def _start(self, values: dict[str, Any]) -> dict[str, str]:
        """Names the members and their keys. It starts only if exactly those were confirmed."""
        request = validate(values, _Request, "the request")
        request.check(self._keyring)
        if len(self._dispatcher.keys) >= MAX_KEYS:
            raise UserError(f"nodes hold the limit of {MAX_KEYS} keys: change keys by hand")
        members = choose_members(self._dispatcher, request.leave_out, request.trust, self._clock())
        named = {name(address): fingerprint(key) for address, key in sorted(members.items())}
        if request.confirmed is not None:
            if request.confirmed != named:
                raise UserError("the members have changed since they were listed: try again")
            if not self._keyring.store(self._dispatcher.keys):
                raise UserError("the station cannot save keys, and would lose the new one")
            self._dispatcher.rotate(members, request.secret, request.allow_unsaved)
        return named

    def describe(self, _: object = None) -> dict[str, Any]:
        rotation = self._dispatcher.rotation
        return {
            "keys": [*map(fingerprint, self._dispatcher.keys)],
            "rotation": rotation
            and {
                "step": rotation.step + 1,
                "doing": STEPS[rotation.step],
                "done": rotation.is_done,
                "waiting": {name(at): why for at, why in sorted(rotation.waiting.items())},
            },
        }
