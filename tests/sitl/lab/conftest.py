import socket
import time
from contextlib import suppress
from threading import Event, Thread

import pytest

from fanetd.autopilot.dialect import mavlink


class GroundStation:
    """A pymavlink ground station on the host's loopback."""

    def __init__(self, port):
        self._socket = port
        self._socket.settimeout(0.05)
        self.port = port.getsockname()[1]
        self.vehicles = {}
        self.sends_heartbeats = True
        self._mavlink = mavlink.MAVLink(None, 255, mavlink.MAV_COMP_ID_MISSIONPLANNER)
        self._unread = []

    def send(self, system, message):
        self._socket.sendto(message.pack(self._mavlink), self.vehicles[system])

    def receive(self, system, *kinds, timeout=1.0):
        """The next such message from that vehicle, or None."""
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            while self._unread:
                message = self._unread.pop(0)
                if message.get_srcSystem() == system and message.get_type() in kinds:
                    return message
            with suppress(TimeoutError):
                data, sender = self._socket.recvfrom(65_535)
                self._unread = self._mavlink.parse_buffer(data) or []
                self.vehicles |= {each.get_srcSystem(): sender for each in self._unread}
        return None

    def ask(self, system, question, *answers):
        for _ in range(30):
            self.send(system, question)
            if answer := self.receive(system, *answers):
                return answer
        raise AssertionError(f"vehicle {system} never answered {question}")

    def beat_until(self, closing):
        kind = mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID
        while not closing.wait(0.5):
            for system in list(self.vehicles) * self.sends_heartbeats:
                self.send(system, self._mavlink.heartbeat_encode(*kind, 0, 0, 0))


@pytest.fixture
def station():
    with socket.socket(type=socket.SOCK_DGRAM) as port:
        port.bind(("127.0.0.1", 0))
        station, closing = GroundStation(port), Event()
        heart = Thread(target=station.beat_until, args=[closing])
        heart.start()
        yield station
        closing.set()
        heart.join()
