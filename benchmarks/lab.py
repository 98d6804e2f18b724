"""Tables from real routers in the lab."""

from statistics import fmean

import click

from benchmarks.flights import CHOOSING_SEED, SCENARIOS, SEEDS, fly
from fanetd.errors import UserError
from fanetd_sitl.autopilots.ardupilot.program import choose_autopilot
from fanetd_sitl.compare.summary import loss_ratio, pooled_loss, summarise
from fanetd_sitl.lab.launch import run_lab
from fanetd_sitl.lab.messages import Order
from fanetd_sitl.routers import choose_router
from fanetd_sitl.scenarios.load import load_scenario

TUNED = ["babeld", "babeld-hops", "bird", "batmand", "olsrd"]
STOCK = ["babeld-stock", "bird-stock", "batmand-stock", "olsrd-stock"]
MISLEADING = ["no-gps", "bad-gps", "curves", "shadows", "busy", "video"]


def _installed(routers):
    found = []
    for router in routers:
        try:
            found.append(str(choose_router(router, "lab")))
        except UserError as error:
            click.echo(f"Leaving out {router}: {error}", err=True)
    return found


def _air(flights):
    return f"{fmean(flight.control_air_ms_per_s for flight in flights):.2f}"


def _outage(flights):
    return f"{max(flight.longest_outage_s for flight in flights):.1f}"


def _tuned_peers(out):
    routers = _installed(TUNED)
    pairs = [(scenario, router) for scenario in SCENARIOS for router in routers]
    return routers, fly("lab", pairs, [CHOOSING_SEED], out)


def _ours(out):
    return fly("lab", [(scenario, "predictive") for scenario in SCENARIOS], SEEDS, out)


def peers(out):
    routers, flown = _tuned_peers(out)
    return [["Scenario", *(f"`{router}`" for router in routers)]] + [
        [f"`{scenario}`", *(f"{pooled_loss(flown[scenario, router]):.1%}" for router in routers)]
        for scenario in SCENARIOS
    ]


def stock(out):
    flown = fly("lab", [("rural", router) for router in _installed(STOCK)], [CHOOSING_SEED], out)
    return [
        ["Scenario", *(f"`{router}`" for _, router in flown)],
        ["`rural`", *(f"{pooled_loss(flights):.1%}" for flights in flown.values())],
    ]


def routing(out):
    routers, chosen_on = _tuned_peers(out)
    rivals = {
        scenario: {"babeld", min(routers, key=lambda each: pooled_loss(chosen_on[scenario, each]))}
        for scenario in SCENARIOS
    }
    pairs = [(scenario, router) for scenario in SCENARIOS for router in sorted(rivals[scenario])]
    flown, ours = fly("lab", pairs, SEEDS, out), _ours(out)
    rows = [
        [
            *("Scenario", "fanetd", "Best tuned peer", "Times less (95% interval)"),
            *("Longest outage, s: fanetd / peer", "Control airtime, ms/s: fanetd / babeld"),
        ]
    ]
    for scenario in SCENARIOS:
        best = min(sorted(rivals[scenario]), key=lambda each: pooled_loss(flown[scenario, each]))
        own, peer = ours[scenario, "predictive"], flown[scenario, best]
        against = summarise(own + peer)[1]
        interval = f"{against.loss_ratio_low:.1f} to {against.loss_ratio_high:.1f}"
        rows.append(
            [
                *(f"`{scenario}`", f"{pooled_loss(own):.2%}", f"{pooled_loss(peer):.1%} `{best}`"),
                f"**{against.loss_ratio:.1f}** ({interval})",
                f"{_outage(own)} / {_outage(peer)}",
                f"{_air(own)} / {_air(flown[scenario, 'babeld'])}",
            ]
        )
    return rows


def misleading(out):
    pairs = [(scenario, router) for scenario in MISLEADING for router in ("predictive", "babeld")]
    flown = fly("lab", pairs, SEEDS[:1], out)
    rows = [["Scenario", "fanetd", "Tuned babeld", "Times less", "Control airtime, ms/s"]]
    for scenario in MISLEADING:
        own, peer = flown[scenario, "predictive"], flown[scenario, "babeld"]
        losses = f"{pooled_loss(own):.2%}", f"{pooled_loss(peer):.1%}"
        ratio = f"{loss_ratio(peer, own):.1f}"
        rows.append([f"`{scenario}`", *losses, ratio, f"{_air(own)} / {_air(peer)}"])
    return rows


def costs(out):
    ours, rows = _ours(out), [["Scenario", "Share of a core", "Memory, MB", "First hello, s"]]
    for scenario in ("rural", "city", "thirty"):
        each = [flight.daemon for flight in ours[scenario, "predictive"]]
        rows.append(
            [
                f"`{scenario}`",
                f"{fmean(cost.cpu_percent for cost in each):.2f}%",
                f"{fmean(cost.memory_mb for cost in each):.0f}",
                f"{fmean(cost.first_frame_s for cost in each):.1f}",
            ]
        )
    return rows


def agreement(out):
    ours = _ours(out)
    simulated = fly("sim", [(scenario, "predictive") for scenario in SCENARIOS], SEEDS, out)
    rows = [["Scenario", "Delivered in the lab", "In the simulator", "Largest gap on one seed"]]
    for key, flights in ours.items():
        pairs = [(real.pdr, sim.pdr) for real, sim in zip(flights, simulated[key], strict=True)]
        means = (f"{fmean(column):.2%}" for column in zip(*pairs, strict=True))
        rows.append(
            [f"`{key[0]}`", *means, f"{max(abs(a - b) for a, b in pairs) * 100:.2f} points"]
        )
    return rows


def ardupilot(_):
    try:
        arducopter = choose_autopilot("ardupilot", None, "")
    except UserError as error:
        click.echo(f"Leaving out ArduPilot: {error}", err=True)
        return None
    rows = [
        ["Router", "Autopilot", "Avoidable loss", "Bound", "Longest outage, s", "Control, ms/s"]
    ]
    for router in ("predictive", "babeld"):
        order = Order(
            load_scenario("rural"), choose_router(router, "lab"), SEEDS[0], arducopter=arducopter
        )
        result = run_lab(order).result
        if result.warnings:
            raise click.ClickException(f"{router} with ArduPilot: {result.warnings}")
        scores = f"{result.avoidable_loss:.2%}", f"{result.bound:.1%}"
        rows.append([f"`{router}`", result.autopilot, *scores, _outage([result]), _air([result])])
    return rows
