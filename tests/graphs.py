"""Small ONNX models for tests, sound and broken, and a policy that flies them."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from fanetd.core.model import ModelKind
from fanetd.core.policies.formula import Formula

KIND = ModelKind("toy", ("cost", "hops", "current"))
CARD = {"format": 1, "kind": KIND.name, "features": KIND.features}
node = helper.make_node


class Toy(Formula):
    model_kind = KIND

    def score(self, candidates):
        scores = super().score(candidates)
        if self.node.model is None:
            return scores
        features = [np.minimum(candidates.path_cost, 1), candidates.hops / 8, candidates.current]
        rows = np.stack(features, axis=-1, dtype=np.float32).reshape(-1, 3)
        return scores + self.node.model.run(rows).reshape(scores.shape)


def graph(nodes, weights=None, shape=("n", 3), dtype=TensorProto.FLOAT, card=CARD, opset=16):
    """From `x` to `y`."""
    tensors = [numpy_helper.from_array(np.asarray(w), name) for name, w in (weights or {}).items()]
    x, y = (
        helper.make_tensor_value_info("x", dtype, shape),
        helper.make_empty_tensor_value_info("y"),
    )
    model = helper.make_model(
        helper.make_graph(nodes, "test", [x], [y], tensors),
        opset_imports=[helper.make_opsetid("", opset)],
        ir_version=8,
    )
    if card:
        helper.set_model_props(model, {"fanetd": json.dumps(card)})
    return model.SerializeToString()


def linear(weights=((0,), (0.01,), (0,)), padding=0, **changes):
    """`padding` makes the file about that many bytes longer."""
    unused = np.random.default_rng(1).integers(0, 256, padding, np.uint8)
    tensors = {"w": np.float32(weights), "unused": unused}
    return graph([node("MatMul", ["x", "w"], ["y"])], tensors, **changes)


def then_summed(nodes, weights=None, **changes):
    """`nodes` lead from `x` to `z`."""
    total = node("ReduceSum", ["z", "axis"], ["y"])
    return graph([*nodes, total], {"axis": np.int64([1])} | (weights or {}), **changes)


def looping(times, **changes):
    def value(name, dtype):
        return helper.make_tensor_value_info(name, dtype, None)

    body = helper.make_graph(
        [node("Identity", ["go"], ["go_on"]), node("Sin", ["a"], ["b"])],
        "body",
        [
            helper.make_tensor_value_info("i", TensorProto.INT64, []),
            helper.make_tensor_value_info("go", TensorProto.BOOL, []),
            value("a", TensorProto.FLOAT),
        ],
        [value("go_on", TensorProto.BOOL), value("b", TensorProto.FLOAT)],
    )
    loop = node("Loop", ["times", "", "x"], ["z"], body=body)
    return then_summed([loop], {"times": np.int64(times)}, **changes)


def nan_producing(**changes):
    return then_summed([node("Sqrt", ["x"], ["z"])], **changes)


def nan_at(feature):
    """Sound for any row but one that holds exactly this value."""
    nodes = [node("Sub", ["x", "at"], ["d"]), node("Div", ["d", "d"], ["z"])]
    return then_summed(nodes, {"at": np.float32(feature)})
