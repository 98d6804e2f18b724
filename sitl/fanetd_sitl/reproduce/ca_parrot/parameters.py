"""The paper's parameter study, with its figures 7 and 8. The classifier is off throughout."""

from itertools import product

from msgspec import structs

from fanetd.core.protocols.parrot.settings import PROTOTYPES, Environment, Prototype
from fanetd_sitl.reproduce.ca_parrot.flights import Size, paper_scenario
from fanetd_sitl.reproduce.ca_parrot.measures import (
    difference,
    latency,
    shortfall,
)
from fanetd_sitl.reproduce.estimates import Estimate
from fanetd_sitl.reproduce.figures import Panel
from fanetd_sitl.reproduce.measures import Flights, Measure, delivery, mean
from fanetd_sitl.reproduce.seeds import fresh_seeds
from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.scenarios.schema import Scenario

NEGLIGIBLE_POINTS = 1
LOSS = "Points under the bound"
LEARNING = {"learning_rate": "Learning rate", "discount": "Discount"}

Setting = tuple[Environment, Prototype]
Flown = dict[Setting, Flights]


def run(study: Study, size: Size) -> None:
    settings = [
        _setting(environment, range_budget_m=budget)
        for environment, budgets in size.range_budgets_m.items()
        for budget in [*budgets, PROTOTYPES[environment].range_budget_m]
    ]
    tunings = {environment: _tunings(environment, size) for environment in size.swept}
    settings += [each for some in tunings.values() for each in some]
    flights = {each: (_scenario(each, size), "ca-parrot") for each in settings}
    flown: Flown = {**study.fly("sweep flights", flights, fresh_seeds(size.sweep.seeds))}
    _draw_budgets(study, flown, size)
    _judge_budgets(study, flown, size)
    study.figure("tuning", [each for at in size.swept for each in _tuning_panels(at, flown, size)])
    for environment, tried in tunings.items():
        _judge_tuning(study, flown, environment, tried)


def _setting(environment: Environment, **changes: float) -> Setting:
    return environment, structs.replace(PROTOTYPES[environment], **changes)


def _tunings(environment: Environment, size: Size) -> list[Setting]:
    """The paper's own, then each pair of weights, then each learning rate and discount."""
    pairs = product(size.weights, repeat=2)
    return [
        _setting(environment),
        *(_setting(environment, link_weight=a, cohesion_weight=b) for a, b in pairs),
        *(_setting(environment, **{key: value}) for key in LEARNING for value in size.fractions),
    ]


def _scenario(setting: Setting, size: Size) -> Scenario:
    environment, prototype = setting
    paper, traffic = paper_scenario(environment), {}
    if size.splits_stream:
        traffic = {"flows": "random", "packets_per_s": paper.traffic.packets_per_s / paper.drones}
    parrot = {"classify": False, **structs.asdict(prototype)}
    return paper_scenario(
        environment, seconds=size.sweep.seconds, traffic=traffic, routing={"parrot": parrot}
    )


def _draw_budgets(study: Study, flown: Flown, size: Size) -> None:
    panels = []
    for label, measure in ((LOSS, shortfall), ("Mean latency, ms", latency)):
        for at, budgets in size.range_budgets_m.items():
            found = [mean(measure, flown[_setting(at, range_budget_m=each)]) for each in budgets]
            panels.append(Panel("Range budget, m", label, budgets, {"ca-parrot": found}, at))
    study.figure("range", panels)


def _judge_budgets(study: Study, flown: Flown, size: Size) -> None:
    rural, urban = sorted(size.range_budgets_m["rural"]), sorted(size.range_budgets_m["urban"])
    claims: list[tuple[str, Environment, float, Measure, str, bool]] = [
        ("a range budget above 0 costs delivery", "rural", rural[-1], delivery, "points", False),
        ("so does one well under -5 m", "rural", rural[0], delivery, "points", False),
        ("a range budget under 20 m costs delivery", "urban", urban[0], delivery, "points", False),
        ("one over 20 m adds latency", "urban", urban[-1], latency, "ms", True),
    ]
    for claim, at, budget, measure, unit, rises in claims:
        papers = _setting(at)
        change = difference(measure, flown[_setting(at, range_budget_m=budget)], flown[papers])
        study.claim(
            f"{at.capitalize()}: {claim}",
            f"{change:+.1f} {unit} at {budget:+g} m, against {papers[1].range_budget_m:+g} m",
            change.is_above(0) if rises else change.is_below(0),
        )


def _tuning_panels(at: Environment, flown: Flown, size: Size) -> list[Panel]:
    def loss(**changes: float) -> Estimate:
        return mean(shortfall, flown[_setting(at, **changes)])

    by_weights = {
        f"Cohesion weight {b:g}": [loss(link_weight=a, cohesion_weight=b) for a in size.weights]
        for b in size.weights
    }
    by_learning = {
        label: [loss(**{key: value}) for value in size.fractions] for key, label in LEARNING.items()
    }
    return [
        Panel("Link weight", LOSS, size.weights, {**by_weights}, at),
        Panel("Learning rate or discount", LOSS, size.fractions, {**by_learning}, at),
    ]


def _judge_tuning(study: Study, flown: Flown, at: Environment, tried: list[Setting]) -> None:
    papers = _setting(at)
    others = [each for each in tried if each != papers]
    best = max(others, key=lambda each: mean(delivery, flown[each]).mean)
    lead = difference(delivery, flown[best], flown[papers])
    changed = structs.asdict(best[1]).items() - structs.asdict(papers[1]).items()
    named = ", ".join(f"`{key}` {value:g}" for key, value in sorted(changed))
    study.claim(
        f"{at.capitalize()}: its weights, learning rate and discount are the best "
        f"(to {NEGLIGIBLE_POINTS} point)",
        f"The best other, {named}: {lead:+.1f} points",
        lead.is_below(NEGLIGIBLE_POINTS),
    )
