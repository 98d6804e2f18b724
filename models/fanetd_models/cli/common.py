"""What the commands that train and judge next-hop models share."""

import click

from fanetd.cli.common import format_table
from fanetd_models.next_hop.checking import SCENARIOS, Score, against_formula
from fanetd_sitl.cli.common import counting
from fanetd_sitl.routers import Router

scenarios_option = click.option(
    "--scenarios",
    metavar="A,B",
    default=",".join(SCENARIOS),
    show_default=True,
    help="To fly against the formula.",
)
seeds_option = click.option(
    "--seeds",
    type=click.IntRange(0, 800),
    default=3,
    show_default=True,
    help="Flights of each, on seeds that training never uses. 0 flies none.",
)


def fly_against_formula(
    router: Router, scenarios: str, seeds: int, seconds: float | None
) -> list[Score]:
    if not seeds:
        return []
    names = list(dict.fromkeys(name.strip() for name in scenarios.split(",")))
    with counting() as show:
        return against_formula(router, names, seeds, seconds, lambda *done: show("flights", *done))


def format_scores(scores: list[Score]) -> str:
    rows = [["Avoidable loss", "Formula", "This", "Ratio (95% interval)"]]
    for each in scores:
        interval = f" ({each.ratio_low:.2f} to {each.ratio_high:.2f})" if each.ratio_low else ""
        losses = [f"{each.formula_loss:.2%}", f"{each.loss:.2%}"]
        rows.append([each.scenario, *losses, f"{each.ratio:.2f}{interval}"])
    return format_table(rows)
