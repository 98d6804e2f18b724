"""A swarm test to copy into your own project. Run it with `pytest examples/test_my_swarm.py`."""

import subprocess
import sys

pytest_plugins = ["fanetd_sitl.testing"]

# Stands for your own program: it answers every datagram in capitals.
RESPONDER = """
import socket
with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as port:
    port.bind(("", 7000))
    print("ready", flush=True)
    while True:
        question, asker = port.recvfrom(100)
        port.sendto(question.upper(), asker)
"""


def test_my_program_answers_after_a_relay_is_lost(fly):
    swarm = fly("ladder")  # 4 (ground) - 0 - (1 or 2) - 3
    ground, drone = swarm[4], swarm[3]
    drone.start(sys.executable, "-c", RESPONDER, stdout=subprocess.PIPE).stdout.readline()
    swarm.wait_until(lambda: swarm.progress.delivered)

    lost = swarm.path(4, 3)[2]
    spare = 1 if lost == 2 else 2
    swarm.cut(lost)
    swarm.wait_for_path(4, 0, spare, 3)

    with ground.socket() as port:
        port.settimeout(5)
        port.sendto(b"hello", (drone.address, 7000))
        assert port.recv(100) == b"HELLO"
    assert swarm.land().longest_outage_s < 5
