"""The WaveGAN paper's table of gaps and its figure of rates. See docs/papers/wavegan.md."""

from time import process_time
from typing import NamedTuple

from fanetd.topology.channel import Channel
from fanetd.topology.rings import along, distances, total
from fanetd.topology.solvers.choice import choose_solver
from fanetd_sitl.reproduce.estimates import Estimate, estimate
from fanetd_sitl.reproduce.figures import Panel
from fanetd_sitl.reproduce.seeds import FIRST_SEED
from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.world.scatter import CEILING_M, scatter

SOLVERS = ("exact", "local", "wavegan", "beam", "greedy", "nn-2opt")
# By number of drones: its gap in percent, its seconds, and its seconds for Concorde.
PAPER = {
    8: (0, 0.6, 102),
    10: (0.2, 0.64, 126),
    15: (3, 0.83, 210),
    20: (6.4, 1.04, 312),
    25: (6.5, 1.08, 612),
    50: (6.97, 1.8, 2112),
}
PAPER_SHORTFALL, PAPER_BASELINES_SHORTFALL = 6.25, 30
# Reduced and full, by number of drones.
SWARMS = dict.fromkeys(PAPER, (100, 10_000)) | {50: (200, 10_000), 100: (15, 1000)}
RATE_DRONES, RATE_SWARMS, CEILINGS_M = 20, (40, 2000), (45, 60, 75, 90, 105)
PER_BATCH = 5


class Outcome(NamedTuple):
    gap_percent: float
    shortfall_percent: float
    """Of the weakest link's rate, against that of the cheapest ring."""
    rate_gbps: float
    cpu_ms: float


Swarms = list[dict[str, Outcome]]


def reproduce(study: Study) -> None:
    sizes = {
        drones: _solve_all(study, drones, CEILING_M, counts[study.full])
        for drones, counts in SWARMS.items()
    }
    bands = [_solve_all(study, RATE_DRONES, top, RATE_SWARMS[study.full]) for top in CEILINGS_M]
    _tabulate(study, sizes)
    _draw(study, sizes, bands)
    _judge_gaps(study, sizes)
    _judge_rates(study, bands)


def _solve_all(study: Study, drones: int, ceiling_m: float, count: int) -> Swarms:
    step = f"swarms of {drones} under {ceiling_m:.0f} m"
    batches = [(drones, ceiling_m, first) for first in range(0, count, PER_BATCH)]
    solved = study.map(f"batches of {step}", _solve_batch, batches)
    return [swarm for batch in solved for swarm in batch]


def _solve_batch(batch: tuple[int, float, int]) -> Swarms:
    drones, ceiling_m, first = batch
    return [_solve(drones, ceiling_m, first + each) for each in range(PER_BATCH)]


def _solve(drones: int, ceiling_m: float, number: int) -> dict[str, Outcome]:
    metres = distances(scatter(drones, FIRST_SEED, number, ceiling_m))
    costs, rates, found = Channel().costs(metres), Channel().rate_gbps(metres), {}
    for name in SOLVERS:
        solve = choose_solver(name, drones)
        started = process_time()
        ring = solve(costs)
        cpu_ms = 1000 * (process_time() - started)
        found[name] = total(costs, ring), float(along(rates, ring).min()), cpu_ms
    least, its_rate, _ = found["exact"]
    return {
        name: Outcome(round(100 * (cost / least - 1), 8) + 0, 100 * (1 - rate / its_rate), rate, ms)
        for name, (cost, rate, ms) in found.items()
    }


def _mean(swarms: Swarms, solver: str, figure: str) -> Estimate:
    return estimate(getattr(each[solver], figure) for each in swarms)


def _tabulate(study: Study, sizes: dict[int, Swarms]) -> None:
    gaps = [["Drones", "The paper", *SOLVERS[1:]]]
    times = [["Drones", "The paper's WaveGAN", "The paper's Concorde", *SOLVERS]]
    for drones, swarms in sizes.items():
        gap, *seconds = PAPER.get(drones, (None,) * 3)
        ours = [_mean(swarms, name, "gap_percent") for name in SOLVERS[1:]]
        cells = [format(each, ".2f" if each.mean < 10 else ",.0f") for each in ours]
        gaps.append([str(drones), "" if gap is None else f"{gap:g}", *cells])
        theirs = [f"{each * 1000:,.0f}" if each else "" for each in seconds]
        cells = [f"{_mean(swarms, name, 'cpu_ms').mean:,.1f}" for name in SOLVERS]
        times.append([str(drones), *theirs, *cells])
    study.table("gaps", gaps)
    study.table("milliseconds", times)


def _draw(study: Study, sizes: dict[int, Swarms], bands: list[Swarms]) -> None:
    def series(groups: list[Swarms], figure: str) -> dict[str, list[Estimate]]:
        shown = [name for name in SOLVERS if name != "local"]  # it would hide `exact`
        return {name: [_mean(each, name, figure) for each in groups] for name in shown}

    rates = series(bands, "rate_gbps")
    # The paper gives its rates only as shares of the best ring's.
    for name, shortfall in (("WaveGAN", PAPER_SHORTFALL), ("baselines", PAPER_BASELINES_SHORTFALL)):
        told = [Estimate(each.mean * (1 - shortfall / 100), 0) for each in rates["exact"]]
        rates[f"the paper's {name}"] = told
    label, title = "Weakest link (Gbit/s)", f"{RATE_DRONES} drones, from 30 m up"
    by_size = series([*sizes.values()], "rate_gbps")
    study.figure(
        "rates",
        [
            Panel("Ceiling (m)", label, CEILINGS_M, {**rates}, title),
            Panel("Drones", label, [*sizes], {**by_size}, "From 30 to 110 m"),
        ],
    )


def _judge_gaps(study: Study, sizes: dict[int, Swarms]) -> None:
    for drones, (told, *_) in PAPER.items():
        gap = _mean(sizes[drones], "wavegan", "gap_percent")
        claim = f"At {drones} drones the gap is at most {told:g}%"
        study.claim(claim, f"{gap:.2f}%", gap.is_below(told or 0.05))  # its 0 is rounded
    swarms = sizes[max(PAPER)]
    saved = estimate(each["exact"].cpu_ms - each["wavegan"].cpu_ms for each in swarms)
    claim = f"At {max(PAPER)} drones it is faster than an exact solver"
    study.claim(claim, f"{saved:+.0f} ms saved", saved.is_above(0))


def _judge_rates(study: Study, bands: list[Swarms]) -> None:
    def shortfall(solver: str) -> Estimate:
        """A swarm differs from band to band only in its heights, so it counts once."""
        return estimate(_mean([*each], solver, "shortfall_percent").mean for each in alike)

    alike = list(zip(*bands, strict=True))
    ours = shortfall("wavegan")
    claim = f"Its weakest link is at most {PAPER_SHORTFALL}% slower than the best ring's"
    study.claim(claim, f"{ours:.2f}%", ours.is_below(PAPER_SHORTFALL))
    for name, title in (("greedy", "Greedy decoding"), ("nn-2opt", "Nearest neighbour with 2-opt")):
        claim, short = f"{title} is over {PAPER_BASELINES_SHORTFALL}% slower", shortfall(name)
        study.claim(claim, f"{short:.1f}%", short.is_above(PAPER_BASELINES_SHORTFALL))
    fall = estimate(each[0]["wavegan"].rate_gbps - each[-1]["wavegan"].rate_gbps for each in alike)
    claim = "The rate falls as the band of heights widens"
    study.claim(claim, f"by {fall:.3f} Gbit/s", fall.is_above(0))
