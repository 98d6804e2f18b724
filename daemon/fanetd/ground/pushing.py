"""What the ground station answers to `fanetd model push`, `rollback` and `status`.

As for a change of keys, the ground's secret comes with the request and is never saved.
"""

from collections import deque
from collections.abc import Callable
from typing import Annotated, Any

from msgspec import Meta

from fanetd.core.wire.addresses import MAX_NODES
from fanetd.errors import UserError
from fanetd.files import validate
from fanetd.ground.logic.dispatcher import Dispatcher
from fanetd.ground.logic.picture import describe_model, name
from fanetd.ground.requests import Address, Signing
from fanetd.host.control_server import Handler
from fanetd.inference.identity import ModelId, model_id
from fanetd.inference.refusal import MAX_MODEL_BYTES, check_size
from fanetd.keys import Keyring

MAX_REQUEST_BYTES = 2 * MAX_MODEL_BYTES


class _Request(Signing):
    to: Annotated[set[Address], Meta(max_length=MAX_NODES)]


class _Push(_Request):
    content: Annotated[bytes, Meta(min_length=1)]
    bytes_per_s: Annotated[int, Meta(ge=1000, le=10**7)]


class _RollBack(_Request):
    model: ModelId | None


class Pushing:
    def __init__(self, dispatcher: Dispatcher, keyring: Keyring, clock: Callable[[], float]):
        self.handlers: dict[str, Handler] = {
            "push": self._push,
            "rollback": self._roll_back,
            "models": self._describe,
        }
        self._dispatcher, self._keyring, self._clock = dispatcher, keyring, clock
        self._delivery = dispatcher.delivery
        self._history: deque[str] = deque(maxlen=64)

    def _push(self, values: dict[str, Any]) -> dict[str, Any]:
        request = validate(values, _Push, "the request")
        request.check(self._keyring)
        check_size(len(request.content))
        to, model = self._choose_nodes(request.to), model_id(request.content)
        self._history.appendleft(model)
        return self._start(to, model, request.content, request.secret, request.bytes_per_s)

    def _roll_back(self, values: dict[str, Any]) -> dict[str, Any]:
        request = validate(values, _RollBack, "the request")
        request.check(self._keyring)
        to = self._choose_nodes(request.to)
        return self._start(to, self._choose_model(to, request.model), None, request.secret, 0)

    def _start(
        self, to: set[int], model: str, content: bytes | None, secret: bytes, bytes_per_s: int
    ) -> dict[str, Any]:
        job = self._delivery.start(to, model, content, secret, bytes_per_s, self._clock())
        unreported = self._routed() - self._dispatcher.nodes.keys() - to
        return {
            "job": job,
            "model": model,
            "to": [*map(name, sorted(to))],
            "unreported": [*map(name, sorted(unreported))],
        }

    def _routed(self) -> set[int]:
        return {to for node in self._dispatcher.fresh(self._clock()).values() for to in node.routes}

    def _choose_nodes(self, named: set[int]) -> set[int]:
        dispatcher = self._dispatcher
        nodes = dispatcher.reachable(self._clock())
        if strangers := named - dispatcher.nodes.keys() - dispatcher.roster.known.keys():
            listed = ", ".join(map(name, sorted(strangers)))
            raise UserError(f"the ground has never heard from {listed}: a node needs `[mqtt]`")
        if to := named or {address for address, node in nodes.items() if node.report.model}:
            return to
        raise UserError(
            "no node runs a model: each needs a `policy` or `protocol` that does, such as `dqn`"
            if nodes
            else "no node has reported to the ground station yet"
        )

    def _choose_model(self, to: set[int], named: str | None) -> str:
        """Unless one is named, the latest push that has reached these nodes, or is on its way."""
        reports = [node.report.model for at, node in self._dispatcher.nodes.items() if at in to]
        held = [each.pushed for each in reports if each and each.pushed]
        held += [[job.model] for job in map(self._delivery.under_way, to) if job]
        newest = {each[0] for each in held}
        if named and not any(named in each for each in held):
            raise UserError(f"none of these nodes holds a pushed model {named}")
        if not newest:
            raise UserError("none of these nodes holds a pushed model")
        if known := named or next((each for each in self._history if each in newest), None):
            return known
        if len(newest) > 1:
            raise UserError(f"name the model to roll back: {' or '.join(sorted(newest))}")
        return newest.pop()

    def _describe(self, _: object) -> list[dict[str, Any]]:
        self._delivery.expire(now := self._clock())
        nodes, errands = self._dispatcher.nodes, self._delivery.errands
        return [
            {
                "address": name(address),
                "stale": not (node := nodes.get(address)) or node.is_stale(now),
                "model": node and describe_model(node.report.model),
                "order": (errand := errands.get(address))
                and {
                    "job": errand.number,
                    "what": errand.order,
                    "state": errand.state,
                    "ended": not errand.job,
                    "refusal": errand.refusal,
                },
            }
            for address in sorted(nodes.keys() | errands.keys())
        ]
