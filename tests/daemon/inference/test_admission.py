import pickle
from random import Random

import numpy as np
import onnx
import pytest

from fanetd.core.model import ModelKind
from fanetd.errors import UserError
from fanetd.inference import admission
from fanetd.inference.admission import admit
from fanetd.inference.loading import load_model
from fanetd.inference.refusal import MAX_MODEL_BYTES, Refused
from graphs import CARD, KIND, graph, linear, looping, nan_at, nan_producing, node, then_summed

ROWS = np.float32([[0, 1, 0], [0, 2, 0]])
ONE_ROW_ONLY = then_summed([node("Reshape", ["x", "to"], ["z"])], {"to": np.int64([1, 3])})
OVERFLOWS = then_summed(
    [node("Mul", ["x", "k"], ["m"]), node("Exp", ["m"], ["z"])], {"k": np.float32(30)}
)
UNFIT = {
    "empty": (b"", "cut-off"),
    "half": (linear()[:60], "cut-off"),
    "a checkpoint": (b"PK\x03\x04" + bytes(100), "cut-off"),
    "large": (linear(padding=MAX_MODEL_BYTES), "oversized"),
    "future opset": (linear(opset=99), "unsupported"),
    "future card": (linear(card={"format": 2, "kind": [1]}), "newer-format"),
    "half a card": (linear(card={"format": 1}), "bad-card"),
    "another kind": (linear(card=CARD | {"kind": "terrain"}), "other-kind"),
    "reordered": (linear(card=CARD | {"features": KIND.features[::-1]}), "other-features"),
    "four features": (linear([[1]] * 4, shape=("n", 4)), "wrong-shaped"),
    "fixed batch": (linear(shape=(1, 3)), "wrong-shaped"),
    "hidden fixed batch": (ONE_ROW_ONLY, "wrong-shaped"),
    "three axes": (linear(shape=("n", "m", 3)), "wrong-shaped"),
    "doubles": (
        then_summed([node("Abs", ["x"], ["z"])], dtype=onnx.TensorProto.DOUBLE),
        "wrong-shaped",
    ),
    "two outputs": (linear([[1, 2]] * 3), "wrong-shaped"),
    "one number": (graph([node("ReduceMax", ["x"], ["y"])]), "wrong-shaped"),
    "roots": (nan_producing(), "NaN-producing"),
    "divides by zero": (nan_at(0), "NaN-producing"),
    "overflows": (OVERFLOWS, "NaN-producing"),
    "long loop": (looping(10_000), "slow"),
}


@pytest.mark.parametrize("name", UNFIT)
def test_an_unfit_model_is_refused_by_name_and_quietly(name, capfd):
    content, reason = UNFIT[name]
    with pytest.raises(Refused, match=reason) as refusal:
        admit(content, KIND)
    assert refusal.value.reason == reason
    assert capfd.readouterr() == ("", "")


def test_a_model_that_never_answers_is_stopped(monkeypatch):
    monkeypatch.setattr(admission, "GIVE_UP_S", 0.1)
    with pytest.raises(Refused, match=r"slow.*no answer"):
        admit(looping(2**62), KIND)


@pytest.mark.parametrize("weights", [[[0], [1], [0]], [0, 1, 0]])
@pytest.mark.parametrize("changes", [{}, {"card": None}, {"shape": None}, {"shape": (None, None)}])
def test_any_model_of_the_right_shapes_gives_a_column(weights, changes):
    model = admit(linear(weights, **changes), KIND)
    assert model.run(ROWS).tolist() == [[1], [2]]
    assert model.run(ROWS[:0]).shape == (0, 1)
    assert not model.fault


def test_a_kind_may_have_several_outputs():
    kind = ModelKind(KIND.name, KIND.features, outputs=2)
    assert admit(linear([[1, 2]] * 3), kind).run(ROWS).tolist() == [[1, 2], [2, 4]]
    with pytest.raises(Refused, match="wrong-shaped"):
        admit(linear(), kind)


def test_weights_in_another_file_are_refused_even_where_that_file_is(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.load_from_string(linear())
    onnx.save(model, "m.onnx", save_as_external_data=True, location="m.data", size_threshold=0)
    with pytest.raises(Refused, match=r"m\.onnx is refused.*single file"):
        load_model(KIND, "m.onnx")


def test_a_damaged_file_is_refused_or_runs():
    whole, rng = linear(), Random(1)
    damaged = [whole[:length] for length in range(len(whole))] + [whole + b"\xff"]
    for at in range(len(whole)):
        damaged.append(whole[:at] + rng.randbytes(1) + whole[at + 1 :])
    refused = 0
    for content in damaged:
        try:
            assert admit(content, KIND).run(ROWS).shape == (2, 1)
        except Refused:
            refused += 1
    assert refused > len(whole)


def test_a_model_that_fails_after_its_trial_gives_zeros_and_says_so():
    model = pickle.loads(pickle.dumps(admit(nan_at(0.125), KIND)))
    assert model.run(ROWS).tolist() == [[3], [3]]
    assert model.run(ROWS / 8).tolist() == [[0], [0]]
    assert "NaN" in model.fault


def test_a_file_is_tried_once_and_named_in_errors(tmp_path):
    path = tmp_path / "mine.onnx"
    with pytest.raises(UserError, match=r"cannot read .*mine"):
        load_model(KIND, path)
    path.write_bytes(linear())
    assert load_model(KIND, path) is load_model(KIND, path)
    path.write_bytes(bytes(MAX_MODEL_BYTES + 1))
    with pytest.raises(Refused, match=r"mine.onnx is refused \(oversized\)"):
        load_model(KIND, path)
