"""The paper's claims about its sweeps. Its units disagree, so most are tested as orderings."""

from fanetd_sitl.reproduce.estimates import Estimate
from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.reproduce.vertical.lives import BREAKAGE, ENERGY, LIFETIME, Measure
from fanetd_sitl.reproduce.vertical.sweeps import Lives, Size
from fanetd_sitl.snapshots.life import Setting

NAMES = {ENERGY: "energy", BREAKAGE: "breakages", LIFETIME: "lifetime"}


def claim_change(
    study: Study, claim: str, measure: Measure, change: Estimate, by: float = 0, note: str = ""
) -> None:
    """That `change` is for the better, by more than `by` percent."""
    verdict = change.is_above(by) if measure is LIFETIME else change.is_below(-by)
    study.claim(claim, f"{change:+.0f}%{note}", verdict)


def _where(setting: Setting) -> str:
    return f"{setting.drones} drones at {setting.top_speed:.0f} m/s"


def judge(study: Study, size: Size, lives: Lives) -> None:
    few, many, slow = size.by_drones()[0], size.by_drones()[-1], size.by_speed()[0]

    def change(measure: Measure, setting: Setting, against: str, policy: str = "dqn") -> Estimate:
        return measure.change(lives[setting, policy], lives[setting, against])

    for measure, setting, words, by in (
        (ENERGY, few, "less energy", 0),
        (ENERGY, many, "less energy", 0),
        (ENERGY, slow, "less energy", 0),
        (BREAKAGE, few, "50% fewer breakages", 50),
        (BREAKAGE, many, "45% fewer breakages", 45),
        (BREAKAGE, slow, "60% fewer breakages", 60),
        (LIFETIME, few, "a longer life", 0),
        (LIFETIME, many, "a longer life", 0),
        (LIFETIME, slow, "three times the life", 200),
    ):
        claim = f"DQN against the table, {_where(setting)}: {words}"
        claim_change(study, claim, measure, change(measure, setting, "qtable"), by)

    for measure, words, by in (
        (ENERGY, "20% less energy", 20),
        (BREAKAGE, "50% fewer breakages", 50),
        (LIFETIME, "60% longer life", 60),
    ):
        changes = {s: change(measure, s, "qtable") for s in size.by_drones() + size.by_speed()}
        best = (max if measure is LIFETIME else min)(changes, key=lambda s: changes[s].mean)
        claim = f"DQN against the table, at best: {words}"
        claim_change(study, claim, measure, changes[best], by, f", with {_where(best)}")

    for measure, name in NAMES.items():
        claim = f"DQN beats random next hops in {name}, {_where(many)}"
        claim_change(study, claim, measure, change(measure, many, "random"))
    claim = f"The optimal choice has fewer breakages than DQN, {_where(many)}"
    claim_change(study, claim, BREAKAGE, change(BREAKAGE, many, "dqn", "optimal"))

    for cause, low, high in (("the swarm's size", few, many), ("speed", slow, few)):
        for measure, name in NAMES.items():
            rise = measure.change(lives[high, "dqn"], lives[low, "dqn"])
            claim = f"Under DQN, a rise in {cause} raises {name}"
            study.claim(claim, f"{rise:+.0f}%", rise.is_above(0))
