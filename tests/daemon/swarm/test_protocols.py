"""Each paper's protocol on real daemons and kernels, while one relay leaves and another comes."""

import pytest

from swarm_tools import Stream

pytestmark = pytest.mark.needs("ip")

PROTOCOLS = [
    "ca-parrot",
    "q-proposed",
    pytest.param("qscr", marks=pytest.mark.needs("mosquitto")),
    pytest.param("vertical", marks=pytest.mark.needs("mosquitto")),
]

# 4 (ground) - 0 - (1, and later 2) - 3. Drone 2 is in range from 3 s on, and 1 until 14 s.
GROUND, FAR = 4, 3
RELAYS_CHANGE = """time_s,node,x_m,y_m,z_m
0,0,170,-10,20
60,0,170,10,20
0,1,340,0,20
6,1,340,40,20
26,1,340,340,20
0,2,340,-200,20
12,2,340,-20,20
60,2,340,20,20
0,3,510,10,20
60,3,510,-10,20
"""


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_traffic_crosses_three_hops_while_the_relay_changes(fly, tmp_path, protocol):
    (trace := tmp_path / "flight.csv").write_text(RELAYS_CHANGE)
    swarm = fly(
        "ladder",
        router=protocol,
        motion={"kind": "trace", "file": str(trace)},
        traffic={"flows": [[FAR, GROUND]]},
        radio={"station_counters": True},
    )
    swarm.wait_until(lambda: swarm.path(FAR, GROUND))
    swarm.fly_for(16 - swarm.progress.time_s)
    swarm.wait_until(lambda: swarm.path(FAR, GROUND) == [FAR, 2, 0, GROUND])

    with Stream(swarm[FAR], swarm[GROUND]) as stream:
        swarm.fly_for(2)
    assert stream.sent > 20 and stream.lost < 0.2 * stream.sent

    status = swarm[0].status()
    assert status["protocol"] == protocol
    assert {"destination": swarm[GROUND].address, "next_hop": swarm[GROUND].address} in (
        status["routes"]
    )
    if protocol == "vertical":  # it would also route without `fanetd ground`
        assignment = swarm[FAR].status()["protocol_state"]["Assignment"]
        assert assignment.startswith(("4 routes", "3 routes"))  # drone 1 is just leaving the swarm
    result = swarm.land()
    assert result.pdr > 0.6 and result.mean_hops >= 3
