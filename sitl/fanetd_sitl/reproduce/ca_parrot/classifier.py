"""The paper's figure 6: three learners, cross-validated by `fanetd model train environment`."""

import json
import subprocess
import sys

from fanetd_sitl.reproduce.ca_parrot.flights import Size
from fanetd_sitl.reproduce.estimates import Estimate, estimate
from fanetd_sitl.reproduce.figures import Panel
from fanetd_sitl.reproduce.study import FIRST_SEED, Study

FOREST = "random forest"
HIGH_ACCURACY = 90
ALL_ACCURATE = f"All three learners tell the environment well (over {HIGH_ACCURACY}%)"
FOREST_WINS = "The random forest is the most accurate"


def run(study: Study, size: Size) -> None:
    # As a command, since the harness does not depend on the training libraries.
    command = [
        *(sys.executable, "-m", "fanetd", "model", "train", "environment", "--json"),
        *(f"--flights={size.classifier_flights}", f"--folds={size.folds}", f"--seed={FIRST_SEED}"),
        f"--out={study.folder / 'environment.onnx'}",
    ]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2] or f"exit status {done.returncode}"
        for claim in (ALL_ACCURATE, FOREST_WINS):
            study.claim(claim, reason, "untested")
        return
    scores = json.loads(done.stdout)["scores"]
    folds = {name: [100 * each for each in score["folds"]] for name, score in scores.items()}
    accuracy = {name: estimate(each) for name, each in folds.items()}
    errors = [Estimate(100 - each.mean, each.margin) for each in accuracy.values()]
    study.figure("classifier", [Panel("", "Wrong answers, %", list(folds), {"errors": errors})])

    listed = "; ".join(f"{name} {each:.1f}%" for name, each in accuracy.items())
    least = min(accuracy.values(), key=lambda each: each.mean)
    study.claim(ALL_ACCURATE, listed, least.is_above(HIGH_ACCURACY))
    rival = max(folds.keys() - {FOREST}, key=lambda name: accuracy[name].mean)
    lead = estimate(a - b for a, b in zip(folds[FOREST], folds[rival], strict=True))
    study.claim(FOREST_WINS, f"{lead:+.1f} points on the {rival}", lead.is_above(0))
