"""Who gets the next swarm key. Whoever does not is cut off, so nobody is dropped unasked."""

from fanetd.errors import UserError
from fanetd.ground.logic.dispatcher import Dispatcher
from fanetd.ground.logic.picture import name


def choose_members(
    dispatcher: Dispatcher, leave_out: set[int], trust: set[int], now: float
) -> dict[int, bytes]:
    """Each member's address and public key. `trust` names nodes whose key may have changed."""
    roster = dispatcher.roster
    staying = {at: node for at, node in dispatcher.fresh(now).items() if at not in leave_out}
    routed = {to for node in staying.values() for to in node.routes}
    everyone = roster.known.keys() | dispatcher.reachable(now).keys() | routed
    _refuse(
        (leave_out | trust) - everyone - dispatcher.nodes.keys(), "the ground has never heard of {}"
    )
    _refuse(
        everyone - leave_out - roster.known.keys(),
        "{} would be cut off, having sent no key of its own. A node needs `[mqtt]`, and the "
        "ground's public key in its key file. Mend that, or use --leave-out",
    )
    _refuse(
        roster.changed.keys() - leave_out - trust,
        "the own key of {} has changed, as it does with a new disk or an impostor. Compare it "
        "with the one in that node's log, then use --trust, or use --leave-out",
    )
    keys = roster.known | {at: key for at, key in roster.changed.items() if at in trust}
    held = list(keys.values())
    _refuse(
        {at for at, key in keys.items() if held.count(key) > 1 and at not in leave_out},
        "the own key of {} is also another node's, as it is on a cloned disk. Delete node.key "
        "in its state folder, restart it, and use --trust",
    )
    if not (members := {at: key for at, key in keys.items() if at not in leave_out}):
        raise UserError("there is no node to give a new key to")
    return members


def _refuse(addresses: set[int], why: str) -> None:
    if addresses:
        raise UserError(why.format(", ".join(map(name, sorted(addresses)))))
