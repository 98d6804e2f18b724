"""Reporters and a dispatcher joined by hand, with no broker and a made-up clock."""

from ipaddress import IPv4Address
from random import Random

from fanetd.core.motion.geodesy import to_ecef
from fanetd.core.motion.tracker import Tracker
from fanetd.ground.logic.dispatcher import Dispatcher
from fanetd.ground.logic.inbox import Inbox
from fanetd.ground.logic.orders import ground_public_key
from fanetd.ground.logic.reporter import Reporter
from fanetd.ground.logic.roster import Roster
from hosted_ground import Ring

KEY, GROUND_SECRET = b"k" * 32, b"g" * 32
HOME = (51.5, -0.12, 40.0)


def address(number):
    return int(IPv4Address(f"10.77.0.{number}"))


def status_of(number, neighbours=(), routes=None, warnings=(), **autopilot):
    return {
        "address": f"10.77.0.{number}",
        "radio": {"data_range_m": 200},
        "neighbours": [
            {"address": f"10.77.0.{each}", "state": "up", "data_delivery": 1, "lifetime_s": None}
            for each in neighbours
        ],
        "routes": [
            {"destination": f"10.77.0.{to}", "next_hop": f"10.77.0.{via}"}
            for to, via in (routes or {}).items()
        ],
        "warnings": list(warnings),
        "autopilot": autopilot or None,
    }


def standing(place=HOME):
    tracker = Tracker()
    tracker.stand_at(to_ecef(*place))
    return tracker


class Drone:
    def __init__(self, number, rng):
        self.address, self.rng = address(number), rng
        self.status, self.tracker = status_of(number), standing()
        self.secret = rng.randbytes(32)
        self.ring = Ring([KEY], ground_public_key(GROUND_SECRET))
        self.has_disk = True
        self.boot(0)

    def boot(self, now):
        self.inbox = Inbox(lambda _: None)
        self.reconnect(now)

    def reconnect(self, now):
        given = self.address, self.ring, self.secret, 1.0, self.rng, now
        self.reporter = Reporter(*given, self.inbox)

    def report(self, now):
        return self.reporter.report(self.status, self.tracker, now)

    def hear(self, payload, now):
        if keys := self.reporter.receive(payload, now):
            self.ring.keys, self.ring.survives_reboot = keys, self.has_disk


class Desk:
    """Node 1 is the ground."""

    def __init__(self, count):
        self.rng, self.now = Random(1), 0.0
        self.dispatcher = Dispatcher([KEY], {address(1)}, Roster({}), self.rng)
        self.drones = {number: Drone(number, self.rng) for number in range(1, count + 1)}
        self.talk(rounds=2)

    def report(self, drone):
        """The ground's answer, not yet delivered."""
        self.now += 0.01
        return self.dispatcher.receive(drone.address, drone.report(self.now), self.now)

    def talk(self, *numbers, rounds=1):
        for _ in range(rounds):
            for drone in map(self.drones.get, numbers or self.drones):
                if answer := self.report(drone):
                    drone.hear(answer, self.now)
