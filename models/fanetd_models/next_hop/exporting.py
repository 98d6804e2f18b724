"""Makes a next-hop model file from a training run, or from a user's own PyTorch or ONNX model."""

import logging
import warnings
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import msgspec
import onnx
import torch
from msgspec import Struct

from fanetd.core.model import Rows
from fanetd.core.policies.features import NEXT_HOP
from fanetd.errors import UserError
from fanetd.inference.card import Card
from fanetd.inference.loading import load_model
from fanetd_models.dqn.learner import Round
from fanetd_models.next_hop.network import Value
from fanetd_models.packaging import OPSET, from_torch, make_card, package
from fanetd_models.runs import open_checkpoint

EXAMPLE = torch.zeros(2, len(NEXT_HOP.features))


class Source(Struct):
    graph: onnx.ModelProto
    training: dict[str, Any]
    run_in_pytorch: Callable[[Rows], Rows] | None = None

    def card(self, evaluation: dict[str, Any]) -> Card:
        return make_card(NEXT_HOP, self.training, evaluation)

    def packaged(self, evaluation: dict[str, Any]) -> bytes:
        return package(self.graph, self.card(evaluation))


def from_network(network: torch.nn.Module, training: dict[str, Any]) -> Source:
    return Source(from_torch(network, EXAMPLE), training, partial(_run, network))


def _run(network: torch.nn.Module, rows: Rows) -> Rows:
    with torch.no_grad():
        output: Rows = network(torch.from_numpy(rows)).numpy()
    return output


def read_source(path: Path) -> Source:
    if path.is_dir():
        return _from_run(path)
    if zipfile.is_zipfile(path):
        return _from_pytorch(path)
    model = load_model(NEXT_HOP, path)
    source = Source(onnx.load_from_string(model.content), model.card.training if model.card else {})
    if any(each.version > OPSET for each in source.graph.opset_import if not each.domain):
        try:
            source.graph = onnx.version_converter.convert_version(source.graph, OPSET)
        except (RuntimeError, onnx.version_converter.ConvertError):
            raise UserError(f"{path} needs a newer opset: export it at {OPSET} or lower") from None
    return source


def _from_run(folder: Path) -> Source:
    network = Value()
    with open_checkpoint(folder, NEXT_HOP.name) as saved:
        network.load_state_dict(saved["network"])
        training = saved["settings"] | {"steps_done": Round(*saved["rounds"][-1]).steps}
    return from_network(network.cost, training)


def _from_pytorch(path: Path) -> Source:
    try:
        with zipfile.ZipFile(path) as archive:
            names = {Path(name).name for name in archive.namelist()}
    except zipfile.BadZipFile as error:
        raise UserError(f"{path} is damaged: {error}") from None
    if not names & {"constants.pkl", "archive_format"}:
        raise UserError(
            f"{path} holds weights but no graph: save the model with torch.export.save or "
            "torch.jit.save, or give the folder of a training run"
        )
    try:
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            if "constants.pkl" in names:
                network = torch.jit.load(file)  # type: ignore[no-untyped-call]
            else:
                network = torch.jit.trace(torch.export.load(file).module(), EXAMPLE)  # type: ignore[no-untyped-call]
        return from_network(network, {"source": path.name})
    except Exception as error:
        wanted = f"[batch, {len(NEXT_HOP.features)}]"
        cause = str(error).strip().rpartition("\n")[2] or type(error).__name__
        raise UserError(f"cannot export {path} for an input of {wanted}: {cause}") from None


def to_int8(source: Source) -> Source:
    from onnxruntime.quantization import quantize_dynamic

    logging.disable(logging.WARNING)  # its advice is for large models
    with TemporaryDirectory() as folder:
        wide, narrow = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        onnx.save(source.graph, wide)
        quantize_dynamic(wide, narrow, per_channel=True, reduce_range=True)
        graph = onnx.load(narrow)
    logging.disable(logging.NOTSET)
    return msgspec.structs.replace(source, graph=graph, training=source.training | {"int8": True})
