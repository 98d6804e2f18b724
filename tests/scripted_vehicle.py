"""An autopilot that says what a test tells it to, in plain pymavlink."""

import pymap3d
from pymavlink.dialects.v20 import ardupilotmega as mavlink

from fanetd.autopilot.telemetry import Telemetry
from fanetd.core.motion.tracker import Tracker

HOME = (47.0, 8.0, 400.0)
AUTO, GUIDED, RTL = 3, 4, 6
WAYPOINT, LOITER_TIME, JUMP, CHANGE_SPEED = 16, 19, 177, 178
GET_INTERVAL, SET_INTERVAL = 510, 511


def geodetic(east, north, up):
    return tuple(map(float, pymap3d.enu2geodetic(east, north, up, *HOME)))


def local(position):
    return tuple(map(float, pymap3d.ecef2enu(*position, *HOME)))


def item(command, place=None, params=(0, 0, 0, 0), frame=3):
    """`place` is east, north and the altitude in the item's frame."""
    if place is None:
        return frame, command, 0, 1, *params, 0, 0, 0
    latitude, longitude, _ = geodetic(*place[:2], 0)
    return frame, command, 0, 1, *params, round(latitude * 1e7), round(longitude * 1e7), place[2]


class Vehicle:
    def __init__(self, system=7, component=1):
        self.wire = mavlink.MAVLink(None, system, component)
        self.mission = []
        self.intervals_us = {}
        self.tells_rates = True
        self.requests = []

    def pack(self, name, *fields, **options):
        return getattr(self.wire, f"{name}_encode")(*fields).pack(self.wire, **options)

    def heartbeat(self, mode=AUTO, kind=2, autopilot=3, **options):
        return self.pack("heartbeat", kind, autopilot, 129, mode, 4, **options)

    def position(self, uptime, place, velocity=(0, 0, 0), **options):
        latitude, longitude, altitude = geodetic(*place)
        east, north, up = velocity
        fields = [uptime * 1000, latitude * 1e7, longitude * 1e7, altitude * 1000, place[2] * 1000]
        fields += [north * 100, east * 100, -up * 100, 0]
        return self.pack("global_position_int", *map(round, fields), **options)

    def target(self, place, frame=0):
        latitude, longitude, altitude = geodetic(*place)
        altitude -= HOME[2] if frame else 0
        fields = round(latitude * 1e7), round(longitude * 1e7), altitude
        return self.pack("position_target_global_int", 0, frame, 0xFF8, *fields, *[0] * 8)

    def home(self):
        place = round(HOME[0] * 1e7), round(HOME[1] * 1e7), round(HOME[2] * 1000)
        return self.pack("home_position", *place, 0, 0, 0, [1, 0, 0, 0], 0, 0, 0)

    def load(self, *items):
        self.mission = [item(WAYPOINT, (0, 0, HOME[2]), frame=0), *items]

    def current(self, seq, state=3):
        return self.pack("mission_current", seq, len(self.mission) - 1, state, 1)

    def answer(self, data):
        requests = self.wire.parse_buffer(data) or []
        self.requests += requests
        return b"".join(map(self._answer, requests))

    def _answer(self, request):
        match request.get_type():
            case "MISSION_REQUEST_LIST":
                return self.pack("mission_count", 0, 191, len(self.mission))
            case "MISSION_REQUEST_INT" if request.seq < len(self.mission):
                return self.pack(
                    "mission_item_int", 0, 191, request.seq, *self.mission[request.seq]
                )
            case "COMMAND_LONG" if request.command == SET_INTERVAL:
                self.intervals_us[int(request.param1)] = round(request.param2)
            case "COMMAND_LONG" if request.command == GET_INTERVAL and self.tells_rates:
                kind = int(request.param1)
                return self.pack("message_interval", kind, self.intervals_us.get(kind, -1))
        return b""

    def commands(self, command):
        return [each for each in self.requests if getattr(each, "command", None) == command]


class Cable:
    """A vehicle wired to the daemon's telemetry, on a made-up clock."""

    def __init__(self, system_id=None):
        self.vehicle = Vehicle()
        self.telemetry = Telemetry(Tracker(), system_id)
        self.now = 100.0

    def send(self, *frames, after=0.0):
        self.now += after
        data = b"".join(frames)
        for _ in range(1000):
            self.telemetry.receive(data, self.now)
            if not (data := self.vehicle.answer(self.telemetry.take_requests(self.now))):
                return
        raise AssertionError("the conversation does not end")

    def report(self, place, velocity=(0, 0, 0), *frames, after=0.2):
        position = self.vehicle.position(self.now + after, place, velocity)
        self.send(*frames, position, after=after)
        return self.telemetry.tracker.forecast(self.now)

    def path(self, seconds):
        return [local(position) for _, position in self.telemetry.tracker.path(self.now, seconds)]

    @property
    def warnings(self):
        return " ".join(self.telemetry.describe(self.now)["warnings"])
