"""Flights with random kills, restarts and resets. They are short unless FANETD_SOAK is set."""

import gc
import os
import pickle
import signal
import sys
import time
from random import Random

import pytest

from fanetd_sitl.scenarios.load import load_scenario
from fanetd_sitl.sim.simulation import Simulation

pytestmark = pytest.mark.slow

IS_SOAK = bool(os.environ.get("FANETD_SOAK"))
SIMULATED_S, REAL_S = (86_400, 1200) if IS_SOAK else (1200, 25)


def test_simulated_memory_stays_flat_and_routes_recover():
    scenario = load_scenario("faults", seconds=SIMULATED_S, blackouts={"per_minute": 0.5})
    simulation, rng = Simulation(scenario), Random(1)
    blocks, state_sizes, losses, total = [], [], [], simulation.scorer.total
    for tenth in range(1, 11):
        delivered, deliverable = total.delivered, total.deliverable
        while simulation.now + 60 < SIMULATED_S * tenth / 10:
            simulation.run_until(simulation.now + rng.uniform(40, 58))
            # The first five never restart, so that a slow leak has time to show.
            host, resuming = rng.choice(simulation.hosts[5:]), rng.random() < 0.5
            host.halt(simulation.now)
            simulation.run_until(simulation.now + 1)
            host.boot(simulation.now, resuming)
        gc.collect()
        blocks.append(sys.getallocatedblocks())
        state_sizes.append(len(pickle.dumps(simulation.hosts[0].node.protocol)))
        losses.append(1 - (total.delivered - delivered) / (total.deliverable - deliverable))
    print(f"allocated blocks {blocks}\none node's state {state_sizes}\nloss {losses}")
    assert max(blocks[5:]) < 1.05 * max(blocks[:5])
    assert max(state_sizes[5:]) < 1.5 * max(state_sizes[:5])
    assert max(losses) < 0.06


def resident_pages(node):
    oldest = "pgrep --oldest --ns $$ --nslist net --full 'fanetd run'"
    return int(node.run("sh", "-c", f"cat /proc/$({oldest})/statm").stdout.split()[1])


@pytest.mark.needs("pgrep")
def test_real_daemons_recover_from_every_fault_with_flat_memory(fly):
    swarm, rng = fly("ladder"), Random(1)
    ends = [(source, sink) for source in range(5) for sink in range(5) if source != sink]

    def recovers():
        swarm.wait_until(lambda: all(swarm.path(*pair) for pair in ends))

    def kill(node):
        node.kill_router()
        swarm.fly_for(rng.uniform(0, 3))
        node.start_router()

    def reset_interface(node):
        node.set_interface(up=False)
        swarm.fly_for(rng.uniform(0, 3))
        node.set_interface(up=True)

    def black_out(node):
        swarm.cut(node.index, seconds=2)
        swarm.fly_for(2)

    to_processes = [
        kill,
        lambda node: node.restart_router(),
        lambda node: node.restart_router(signal.SIGUSR2),
    ]
    recovers()
    pages, end, rounds = [], time.monotonic() + REAL_S, 0
    while time.monotonic() < end or rounds < 5:
        fault = [*to_processes, reset_interface, black_out][rounds % 5]
        # Node 0 keeps its process throughout, so that a leak has time to show.
        node = swarm[rng.randrange(fault in to_processes, 5)]
        fault(node)
        swarm.wait_until(lambda node=node: len(node.status()["routes"]) == 4)
        recovers()
        swarm.fly_for(4 if IS_SOAK else 0.5)
        pages.append(resident_pages(swarm[0]))
        rounds += 1
    print(f"{rounds} faults; resident pages {pages[:: max(1, rounds // 10)]}, {pages[-1]}")
    assert pages[-1] < 1.02 * pages[rounds // 3]
    assert not any("Traceback" in node.log() for node in swarm.nodes)
