"""Turns a trained network into the one file that an aircraft loads."""

import io
import warnings
from typing import TYPE_CHECKING

import msgspec
import onnx

from fanetd.core.model import ModelKind
from fanetd.inference.card import FORMAT, METADATA_KEY, Card

if TYPE_CHECKING:
    import torch

OPSET = 16  # the newest that older Jetsons run
IR_VERSION = 8


def from_torch(
    network: "torch.nn.Module", example: "torch.Tensor", free_axes: tuple[str, ...] = ("batch",)
) -> onnx.ModelProto:
    """`free_axes` names the leading axes of `example` that may have any length in flight."""
    import torch

    file, free = io.BytesIO(), dict(enumerate(free_axes))
    with warnings.catch_warnings(action="ignore"):  # only the older exporter writes this opset
        torch.onnx.export(
            network.eval(),
            (example,),
            file,  # type: ignore[arg-type]
            input_names=["features"],
            output_names=["values"],
            dynamic_axes={"features": free, "values": free},
            opset_version=OPSET,
            dynamo=False,
        )
    return onnx.load_from_string(file.getvalue())


def make_card(kind: ModelKind, training: object, evaluation: object = None) -> Card:
    """`training` and `evaluation` are each a struct or a dictionary."""
    plain = msgspec.to_builtins(training), msgspec.to_builtins(evaluation or {})
    return Card(FORMAT, kind.name, kind.features, *plain)


def package(model: onnx.ModelProto, card: Card) -> bytes:
    others = {each.key: each.value for each in model.metadata_props}
    onnx.helper.set_model_props(model, others | {METADATA_KEY: msgspec.json.encode(card).decode()})
    model.ir_version = min(model.ir_version, IR_VERSION)
    content: bytes = model.SerializeToString()
    return content
