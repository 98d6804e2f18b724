"""Tables from the simulator."""

import resource
import subprocess
import sys
from pathlib import Path

from benchmarks.flights import SCENARIOS, SEEDS, fly
from fanetd_sitl.compare.summary import pooled_loss
from fanetd_sitl.scenarios.load import load_scenario

HERE = Path(__file__).parent
TRACES = HERE.parent / "tests" / "data" / "ns3"
NS3_LIBRARIES = ("core", "network", "internet", "wifi", "mobility", "olsr", "traffic-control")
ABLATIONS = {
    "Everything": {},
    "No position": {"routing": {"use_position": False}},
    "No look-ahead": {"routing": {"look_ahead_s": 0}},
    "No learned curve: told 230 m": {"routing": {"assumed_range_m": 230}},
    "No learned curve: told 300 m": {"routing": {"assumed_range_m": 300}},
    "With station counters": {"radio": {"station_counters": True}},
}


def ablation(out):
    names = [scenario for scenario in SCENARIOS if scenario != "thirty"]
    rows = [["", *(f"`{name}`" for name in names)]]
    variants = [(label, "predictive", changes) for label, changes in ABLATIONS.items()]
    for label, router, changes in [*variants, ("`oracle`", "oracle", {})]:
        flown = fly("sim", [(load_scenario(name, **changes), router) for name in names], SEEDS, out)
        rows.append([label, *(f"{pooled_loss(flights):.2%}" for flights in flown.values())])
    return rows


def _cpu_of(*command):
    """Of the whole process, start-up included."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def against_ns3(out):
    out.mkdir(parents=True, exist_ok=True)
    program, libraries = (
        out / "ns3_olsr",
        [f"-lns3-{name}" for name in (*NS3_LIBRARIES, "propagation")],
    )
    subprocess.run(
        ["g++", "-O2", "-std=c++17", HERE / "ns3_olsr.cc", "-o", program, *libraries], check=True
    )
    rows = [["Trace", "Flows", "ns-3, ms/s", "`fanetd sim`, ms/s", "Times less", "Start-up aside"]]
    for name, flows, seconds in [*((f"n10_{k}", 1, 300) for k in (1, 2, 3)), ("n50_1", 5, 60)]:
        trace, scenario = TRACES / f"trace_{name}.csv", out / "ns3.toml"
        scenario.write_text(
            f'base = "video"\nmotion = {{kind = "trace", file = "{trace}"}}\n'
            f"traffic = {{flows = {[[2 * k, 2 * k + 1] for k in range(flows)]}}}\n"
        )
        ours = [sys.executable, "-m", "fanetd", "sim", scenario, "--seconds"]
        theirs = [program, trace, str(flows)]
        # The least of three turns each, since other load on the machine only ever adds.
        turns = [
            [
                _cpu_of(*command, str(length))
                for command in (theirs, ours)
                for length in (seconds, 1)
            ]
            for _ in range(3)
        ]
        ns3, ns3_start, own, own_start = map(min, zip(*turns, strict=True))
        rates = (f"{1000 * cpu / seconds:.1f}" for cpu in (ns3, own))
        ratios = f"**{ns3 / own:.1f}**", f"{(ns3 - ns3_start) / (own - own_start):.1f}"
        rows.append([f"`{name}`", flows, *rates, *ratios])
    return rows


def scale(out):
    rows = [
        [
            *("Drones", "Packets/s each", "Avoidable loss", "`oracle`", "Control airtime, ms/s"),
            *("Simulator CPU, s/s", "A real daemon's share of a core"),
        ]
    ]
    for drones, rate in ((10, 1), (30, 1), (100, 1), (100, 3), (100, 5), (100, 10), (250, 1)):
        side = round(500 * (drones / 10) ** 0.5)
        changes = {"area_m": [side, side, 250], "traffic": {"packets_per_s": rate}, "seconds": 70}
        scenario = load_scenario("rural", drones=drones, **changes)
        pairs = [(scenario, "predictive"), (scenario, "oracle")]
        seeds = SEEDS if rate == 1 and drones <= 100 else SEEDS[:1]
        own, oracle = fly("sim", pairs, seeds, out).values()
        rows.append(
            [
                *(drones, rate, f"{pooled_loss(own):.2%}", f"{pooled_loss(oracle):.2%}"),
                f"{sum(each.control_air_ms_per_s for each in own) / len(own):.2f}",
                f"{sum(each.cpu_s / each.seconds for each in own) / len(own):.3f}",
                _real_daemon_among(drones, side) if rate == 1 and drones <= 100 else "",
            ]
        )
    return rows


def _real_daemon_among(drones, side):
    isolation = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
    command = [*isolation, sys.executable, HERE / "one_real_daemon.py", str(drones), str(side)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()
