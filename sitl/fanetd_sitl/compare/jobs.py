"""One flight of a comparison, and the folder of finished ones that lets a comparison resume."""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec
from msgspec import Struct

import fanetd
import fanetd_sitl
from fanetd.files import make_folder, refuse_later_version, write_atomically
from fanetd_sitl.lab.peers import PEERS
from fanetd_sitl.routers import ORACLE, Router, plugin_sources
from fanetd_sitl.scenarios.schema import Scenario, Trace
from fanetd_sitl.scoring.result import VERSION, Engine, Result
from fanetd_sitl.sim.simulation import Simulation

PROBE_FLIGHT_S = 20


class Job(Struct, frozen=True):
    engine: Engine
    scenario: Scenario
    router: Router
    seed: int


def simulate(job: Job) -> Result:
    return Simulation(job.scenario, **msgspec.structs.asdict(job.router), seed=job.seed).run()


@cache
def _our_code() -> bytes:
    folders = [Path(package.__path__[0]) for package in (fanetd, fanetd_sitl)]
    files = sorted(file for folder in folders for file in folder.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


@cache
def _behaviour_of_medium(encoded_scenario: bytes) -> bytes:
    """Changes when the world, the medium or the scoring does, and not otherwise."""
    scenario = msgspec.json.decode(encoded_scenario, type=Scenario)
    result = Simulation(scenario, protocol=ORACLE, seconds=PROBE_FLIGHT_S).run()
    figures = result.delivered, round(result.deliverable, 3), result.transmissions_per_delivery
    return msgspec.json.encode(figures)


def _fingerprint(job: Job) -> str:
    """Of everything that the result depends on, so that a stale one is never reused."""
    parts = [msgspec.json.encode(job)]
    if isinstance(job.scenario.motion, Trace):
        parts.append(Path(job.scenario.motion.file).read_bytes())
    if peer := PEERS.get(job.router.protocol):
        parts += [peer.identity(), _behaviour_of_medium(msgspec.json.encode(job.scenario))]
    else:
        parts += [_our_code(), *plugin_sources(job.router)]
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:24]


class _Versioned(Struct):
    version: int


def check_version(path: Path) -> None:
    """A file that is absent or damaged may be written anew, but not one from a later fanetd."""
    with suppress(OSError, msgspec.DecodeError):
        found = msgspec.json.decode(path.read_bytes(), type=_Versioned)
        refuse_later_version(found.version, VERSION, path)


class FinishedJobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        make_folder(folder)

    def slot(self, job: Job) -> Path:
        return self._folder / f"{_fingerprint(job)}.json"

    @staticmethod
    def load(slot: Path) -> Result | None:
        """A flight that fell behind the clock does not count as finished."""
        check_version(slot)
        try:
            result = msgspec.json.decode(slot.read_bytes(), type=Result)
        except (OSError, msgspec.DecodeError):
            return None
        return None if result.kept_real_time is False else result

    @staticmethod
    def save(slot: Path, result: Result) -> None:
        write_atomically(slot, msgspec.json.encode(result))
