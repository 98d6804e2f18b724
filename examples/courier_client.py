"""Sends lines by courier, or prints them at the depot. It needs only the standard library.

On a drone:   some-sensor | python3 courier_client.py send
At the depot: python3 courier_client.py receive
"""

import socket
import sys
import time
from collections import deque


def send():
    courier = socket.socket(type=socket.SOCK_DGRAM)
    courier.connect(("127.0.0.1", 6738))
    courier.settimeout(30)
    for line in sys.stdin.buffer:
        while (verdict := post(courier, line)) in (b"full", b"no disk"):
            time.sleep(1)
        if verdict != b"accepted":
            sys.exit(f"refused: {verdict.decode()}")


def post(courier, datagram):
    try:
        courier.send(datagram)
        return courier.recv(4096).partition(b"\n")[0]
    except OSError as error:
        sys.exit(f"no answer from the courier ({error}): is `fanetd run --courier` running?")


def receive():
    depot = socket.socket(type=socket.SOCK_DGRAM)
    depot.bind(("127.0.0.1", 6739))
    recent = deque(maxlen=1000)  # a delivery that is not confirmed within 10 s comes again
    while True:
        delivery, courier = depot.recvfrom(4096)
        heading, _, datagram = delivery.partition(b"\n")
        sender, parcel_id, _hops, _age = heading.decode().split()
        if (sender, parcel_id) not in recent:
            print(sender, datagram.decode(errors="replace").rstrip("\n"), flush=True)
            recent.append((sender, parcel_id))
        depot.sendto(heading, courier)  # only now may the depot let go of it


if __name__ == "__main__":
    if sys.argv[1:] not in (["send"], ["receive"]):
        sys.exit(__doc__)
    send() if sys.argv[1] == "send" else receive()
