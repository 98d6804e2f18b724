import numpy as np
import onnx
import pytest
from click.testing import CliRunner

from commands import fanetd_json
from fanetd.cli import fanetd
from fanetd.core.protocols.parrot.environment import ENVIRONMENT
from fanetd.inference.admission import admit
from fanetd.inference.loading import load_model
from fanetd_models.environment import learners
from fanetd_models.environment.windows import Windows, collect
from fanetd_models.packaging import make_card


@pytest.fixture(scope="module")
def windows():
    return collect(4, seed=7)


def test_the_shipped_model_knows_flights_that_it_was_not_trained_on(windows):
    answers = load_model(ENVIRONMENT).run(windows.features).argmax(1)
    assert (answers == windows.labels).mean() > 0.95


@pytest.mark.parametrize("learner", learners.LEARNERS)
def test_each_learner_answers_the_same_as_onnx(windows, learner):
    fitted = learners.fit(learner, windows, 1)
    content = learners.export(fitted, make_card(ENVIRONMENT, {}))
    answers = admit(content, ENVIRONMENT).run(windows.features).argmax(1)
    assert (answers == fitted.predict(windows.features)).mean() > 0.995
    assert max(each.version for each in onnx.load_from_string(content).opset_import) <= 16


def test_no_fold_is_tested_on_a_flight_that_it_has_seen():
    """Here a label can be told only by knowing the flight, which a forest learns perfectly."""
    rng, flights = np.random.default_rng(1), np.arange(60).repeat(5)
    features = rng.uniform(-1, 1, (60, 8)).astype(np.float32)[flights]
    score = learners.cross_validate("random forest", Windows(features, flights % 3, flights), 3, 1)
    assert score.accuracy < 0.6


def test_the_command_saves_the_best_and_the_same_seed_gives_the_same_file(tmp_path):
    command = "model", "train", "environment", "--flights=2", "--folds=2"
    files = tmp_path / "a.onnx", tmp_path / "b.onnx"
    card = fanetd_json(*command, f"--out={files[0]}")["card"]
    said = CliRunner().invoke(fanetd, [*command, f"--out={files[1]}"]).stdout
    assert files[0].read_bytes() == files[1].read_bytes()
    best = max(card["evaluation"], key=lambda name: card["evaluation"][name]["accuracy"])
    assert load_model(ENVIRONMENT, files[0]).card.training["learner"] == best
    assert f"The {best} is in" in said
