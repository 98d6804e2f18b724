"""`fanetd reproduce ca-parrot`. It lives here because the paper's figure 6 trains classifiers."""

from fanetd_models.environment.windows import collect
from fanetd_sitl.reproduce.ca_parrot import crossing, flights, parameters, protocols
from fanetd_sitl.reproduce.estimates import Estimate, estimate, lead
from fanetd_sitl.reproduce.figures import Panel
from fanetd_sitl.reproduce.seeds import FIRST_SEED
from fanetd_sitl.reproduce.study import Study

FOREST = "random forest"
HIGH_ACCURACY = 90
ALL_ACCURATE = f"All three learners tell the environment well (over {HIGH_ACCURACY}%)"
FOREST_WINS = "The random forest is the most accurate"


def reproduce(study: Study) -> None:
    size = flights.FULL if study.full else flights.REDUCED
    protocols.run(study, size)
    parameters.run(study, size)
    compare_learners(study, size)
    crossing.run(study, size)


def compare_learners(study: Study, size: flights.Size) -> None:
    if not study.can_train(ALL_ACCURATE, FOREST_WINS):
        return
    (folds,) = study.map("cross-validations", _validate, [(size.classifier_flights, size.folds)])
    accuracy = {name: estimate(each) for name, each in folds.items()}
    errors = [Estimate(100 - each.mean, each.margin) for each in accuracy.values()]
    study.figure("classifier", [Panel("", "Wrong answers, %", list(folds), {"errors": errors})])

    listed = "; ".join(f"{name} {each:.1f}%" for name, each in accuracy.items())
    least = min(accuracy.values(), key=lambda each: each.mean)
    study.claim(ALL_ACCURATE, listed, least.is_above(HIGH_ACCURACY))
    rival = max((name for name in folds if name != FOREST), key=lambda name: accuracy[name].mean)
    ahead = lead(folds[FOREST], folds[rival])
    study.claim(FOREST_WINS, f"{ahead:+.1f} points on the {rival}", ahead.is_above(0))


def _validate(counts: tuple[int, int]) -> dict[str, list[float]]:
    """From the numbers of flights and folds: each learner's accuracy in each fold, in percent."""
    from fanetd_models.environment.learners import LEARNERS, cross_validate

    windows, folds = collect(counts[0], FIRST_SEED), counts[1]
    scores = {name: cross_validate(name, windows, folds, FIRST_SEED) for name in LEARNERS}
    return {name: [100 * each for each in score.folds] for name, score in scores.items()}
