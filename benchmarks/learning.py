"""Tables that compare the policies of `predictive`."""

from statistics import fmean

from benchmarks.flights import fly
from fanetd_models.next_hop.checking import time_rounds
from fanetd_sitl.compare.summary import summarise
from fanetd_sitl.routers import choose_router
from fanetd_sitl.scenarios.load import load_scenario

ROUTERS = {name: f"predictive+{name}" for name in ("formula", "qtable", "dqn")}
SEEDS = range(101, 106)
TRAINED_ON = ["rural", "fast", "urban", "city", "shadows", "busy"]
LEFT_OUT = ["curves", "faults", "grey", "bad-gps", "no-gps", "thirty"]
WITH_COUNTERS = ["city", "shadows", "busy"]


def policies(out):
    counters = {"radio": {"station_counters": True}}
    cases = [(f"`{name}`", "yes", load_scenario(name)) for name in TRAINED_ON]
    cases += [(f"`{n}`, with counters", "yes", load_scenario(n, **counters)) for n in WITH_COUNTERS]
    cases += [(f"`{name}`", "no", load_scenario(name)) for name in LEFT_OUT]
    rows = [["Scenario", "Kind trained on", *(f"`{name}`" for name in ROUTERS), "Airtime, ms/s"]]
    for label, is_trained_on, scenario in cases:
        flown = fly("sim", [(scenario, router) for router in ROUTERS.values()], SEEDS, out)
        formula, *learned = each = summarise([r for flights in flown.values() for r in flights])
        airtime = " / ".join(f"{one.control_air_ms_per_s:.2f}" for one in each)
        losses = f"{formula.avoidable_loss:.2%}", *map(_against_formula, learned)
        rows.append([label, is_trained_on, *losses, airtime])
    return rows


def _against_formula(summary):
    low, high = summary.loss_ratio_low, summary.loss_ratio_high
    ratio = f"{summary.loss_ratio:.2f}" if low <= 1 <= high else f"**{summary.loss_ratio:.2f}**"
    return f"{summary.avoidable_loss:.2%}: {ratio} ({low:.2f} to {high:.2f})"


def policy_costs(out):
    rows = [["Policy", "A decision round, ms", "Share of a core", "Memory, MB"]]
    scenario = load_scenario("rural", seconds=90)
    flown = fly("lab", [(scenario, router) for router in ROUTERS.values()], SEEDS[:1], out)
    for (name, router), flights in zip(ROUTERS.items(), flown.values(), strict=True):
        rows.append(
            [
                f"`{name}`",
                f"{time_rounds(choose_router(router, 'sim')):.3f}",
                f"{fmean(each.daemon.cpu_percent for each in flights):.2f}%",
                f"{fmean(each.daemon.memory_mb for each in flights):.0f}",
            ]
        )
    return rows
