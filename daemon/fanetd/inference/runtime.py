"""Runs an ONNX model on one thread."""

import hashlib
from typing import Any

import msgspec

from fanetd.core.model import Rows
from fanetd.inference.card import METADATA_KEY, Card


class OnnxModel:
    def __init__(self, content: bytes) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # By default its threads spin between calls, which burns over a third of a core.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 4
        self.content = content
        self.session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
        self._input = self.session.get_inputs()[0].name
        self._outputs = [self.session.get_outputs()[0].name]

    @property
    def card(self) -> Card | None:
        text = self.session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        return msgspec.json.decode(text, type=Card) if text else None

    def run(self, rows: Rows) -> Rows:
        output: Rows = self.session.run(self._outputs, {self._input: rows})[0]
        return output

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, (self.content,)


def model_id(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:12]
