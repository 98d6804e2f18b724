"""The ring on real daemons, a real broker and the real map, while drones fly and one is lost."""

import shutil
import socket

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.needs("ip", "mosquitto", "chromium")


def exits(swarm, nodes):
    """By which interface each node's kernel sends to the ground node."""
    routes = [swarm[node].run("ip", "route", "get", swarm[3].address).stdout for node in nodes]
    return {route.partition(" dev ")[2].split()[0] for route in routes}


def test_traffic_takes_the_ring_then_the_mesh_then_a_smaller_ring(fly):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flows = {"flows": [[0, 3], [3, 0]]}
    swarm = fly(
        "ring",
        drones=3,
        faults=[],
        warm_up_s=6,
        traffic=flows,
        map_port=port,
        area_m=[260, 260, 100],
        ground=[[130, 130, 2]],
        config={0: "[routing.courier]"},
    )
    swarm.wait_until(lambda: swarm[0].status()["ring"]["members"] == 4)
    swarm.wait_until(lambda: exits(swarm, [0, 1, 2]) == {"ring0"} and swarm.progress.generated)
    assert "sends to 10.77.0." in swarm[0].run("fanetd", "status").stdout
    status = swarm[0].status()  # the antennas' driver and the courier have a port each
    assert status["courier"]["parcels"] == 0 and "cannot listen" not in str(status["warnings"])

    swarm.cut(2)
    swarm.wait_until(lambda: exits(swarm, [0, 1]) == {"mesh0"})
    swarm.wait_until(lambda: swarm[0].status()["ring"]["members"] == 3)
    swarm.wait_until(lambda: exits(swarm, [0, 1]) == {"ring0"})
    swarm.fly_for(3)
    progress = swarm.progress
    assert progress.generated - progress.delivered <= 16

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(f"http://127.0.0.1:{port}")
        expect(page.locator("#map .beam")).to_have_count(3, timeout=30_000)
        expect(page.locator("#ring")).to_contain_text("10.77.0.3 is left out: silent")

    swarm[1].stop_router()
    assert "197" not in swarm[1].run("ip", "rule").stdout
    assert "ring0" not in swarm[1].run("ip", "-4", "route", "show", "table", "all").stdout
    replay = ("fanetd", "decode", "/run/fanetd", "--key-file=/run/swarm.key")
    done = swarm[1].run(*replay)
    assert "the same decisions" in done.stdout + done.stderr
    assert swarm.land().ring_share > 0.2
