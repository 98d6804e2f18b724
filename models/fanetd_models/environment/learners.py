"""The paper's three learners, cross-validated, and the best of them as a model file."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from msgspec import Struct
from skl2onnx import to_onnx
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import GroupKFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from fanetd.core.protocols.parrot.environment import ENVIRONMENT
from fanetd.errors import UserError
from fanetd.inference.admission import admit
from fanetd.inference.card import Card
from fanetd.inference.refusal import Refused
from fanetd_models.environment.windows import Windows
from fanetd_models.packaging import OPSET, make_card, package
from fanetd_sitl.reproduce.estimates import estimate

LEARNERS: dict[str, Callable[[int], Any]] = {
    "random forest": lambda seed: RandomForestClassifier(100, max_depth=15, random_state=seed),
    "linear SVM": lambda seed: make_pipeline(StandardScaler(), LinearSVC(random_state=seed)),
    "network": lambda seed: make_pipeline(
        StandardScaler(),
        MLPClassifier((10, 10), "logistic", solver="lbfgs", max_iter=500, random_state=seed),
    ),
}


class Score(Struct):
    accuracy: float
    margin: float
    """Of the 95% interval over the folds."""
    folds: list[float]
    confusion: list[list[int]]
    """By true environment, then by the answer."""


def fit(learner: str, windows: Windows, seed: int, rows: Any = slice(None)) -> Any:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return LEARNERS[learner](seed).fit(windows.features[rows], windows.labels[rows])


def cross_validate(learner: str, windows: Windows, folds: int, seed: int) -> Score:
    answers, accuracies = np.empty_like(windows.labels), []
    for training, held_out in GroupKFold(folds).split(windows.features, groups=windows.flights):
        fitted = fit(learner, windows, seed, training)
        answers[held_out] = fitted.predict(windows.features[held_out])
        accuracies.append(round(float((answers == windows.labels)[held_out].mean()), 4))
    found, confusion = estimate(accuracies), confusion_matrix(windows.labels, answers).tolist()
    return Score(round(found.mean, 4), round(found.margin, 4), accuracies, confusion)


def export(fitted: Any, card: Card) -> bytes:
    last = fitted[-1] if hasattr(fitted, "steps") else fitted
    model: onnx.ModelProto = to_onnx(
        fitted,
        np.zeros((1, len(ENVIRONMENT.features)), np.float32),
        name=ENVIRONMENT.name,
        target_opset={"": OPSET, "ai.onnx.ml": 2},
        options={id(last): {"raw_scores": True} if type(last) is LinearSVC else {"zipmap": False}},
    )
    del model.graph.output[0]  # the label: a router reads the first output, and wants the scores
    model.opset_import.sort(key=lambda each: each.domain)  # their order is otherwise by chance
    return package(model, card)


def best_that_flies(
    windows: Windows,
    seed: int,
    training: dict[str, int],
    scores: dict[str, Score],
    warn: Callable[[str], None],
) -> tuple[bytes, Card]:
    """A forest grows with its data, and can become too large or slow for an aircraft."""
    for learner in sorted(scores, key=lambda name: -scores[name].accuracy):
        card = make_card(ENVIRONMENT, {"learner": learner, **training}, scores)
        content = export(fit(learner, windows, seed), card)
        try:
            admit(content, ENVIRONMENT)
            return content, card
        except Refused as refusal:
            warn(f"the {learner} is passed over: {refusal}")
    raise UserError("a router would refuse all three models")
