"""Carries out what a test asks of a lab that is flying."""

import asyncio

from fanetd_sitl.lab.flight import LabFlight
from fanetd_sitl.lab.messages import (
    Command,
    Cut,
    Land,
    Mend,
    RebootAutopilot,
    SetGps,
    StartRouter,
    StopRouter,
)
from fanetd_sitl.scenarios.schema import Fault


async def obey(flight: LabFlight, command: Command) -> None:
    faults = flight.world.channel.faults
    match command:
        case Cut(fault):
            fault.at_s = flight.clock()
            faults.append(fault)
            await _next_tick(flight)
        case Mend(node, peer):
            now = flight.clock()
            faults[:] = [
                each for each in faults if each.at_s > now or not _is_between(each, node, peer)
            ]
            await _next_tick(flight)
        case StopRouter(node, signal):
            await flight.routers[node].stop(signal)
        case StartRouter(node):
            flight.routers[node].spawn()
        case SetGps(drone, working):
            await flight.fleet.set_gps(drone, working)
        case RebootAutopilot(drone):
            await flight.fleet.reboot(drone)
        case Land():
            flight.land_early()


def _is_between(fault: Fault, node: int, peer: int | None) -> bool:
    return {fault.node, fault.peer} == {node, peer}


async def _next_tick(flight: LabFlight) -> None:
    ticked = asyncio.Event()
    flight.after_next_tick(ticked.set)
    await ticked.wait()
