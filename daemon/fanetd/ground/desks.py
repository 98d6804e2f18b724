"""Sets up the controllers that a protocol and its settings call for."""

from pathlib import Path
from random import Random

from fanetd.core.controllers.base import Controller, Setup
from fanetd.core.controllers.desk import Desk
from fanetd.core.settings import Routing
from fanetd.errors import UserError
from fanetd.inference.loading import load_model
from fanetd.plugins import Stack


def controllers_of(stack: Stack, settings: Routing) -> list[type[Controller]]:
    wanted = [stack.protocol.controller] if stack.protocol.controller else []
    if settings.ring:
        from fanetd.topology.controller import RingController

        wanted.append(RingController)
    wanted = [each for each in wanted if each.is_wanted(settings)]
    if len({each.topic for each in wanted}) < len(wanted):
        raise UserError(f"{' and '.join(each.name for each in wanted)} use the same topic")
    return wanted


def make_desk(
    stack: Stack, settings: Routing, model: str | Path | None, rng: Random, now: float
) -> Desk:
    """`model` is for the protocol's own controller. Any other runs the shipped one."""
    controllers = []
    for each in controllers_of(stack, settings):
        is_own = each is stack.protocol.controller
        kind = stack.controller_model_kind if is_own else each.model_kind
        loaded = load_model(kind, model if is_own else None) if kind else None
        controllers.append(each(Setup(settings, stack.policy, rng, loaded), now))
    return Desk(controllers)
