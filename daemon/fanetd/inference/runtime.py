"""Runs an ONNX model on one thread."""

import logging
from typing import Any

import msgspec
import numpy as np

from fanetd.core.model import Rows
from fanetd.inference.card import METADATA_KEY, Card
from fanetd.inference.identity import model_id

log = logging.getLogger(__name__)


class OnnxModel:
    def __init__(self, content: bytes, outputs: int = 1) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        # By default its threads spin between calls, which burns over a third of a core.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.load_model_format", "ONNX")
        options.log_severity_level = 4
        self.content = content
        self.session = onnxruntime.InferenceSession(
            content, options, ["CPUExecutionProvider"], enable_fallback=False
        )
        self.fault: str | None = None
        """Why `run` has given zeros, if it ever has."""
        self.runs = 0
        self._width = outputs
        self._inputs = [each.name for each in self.session.get_inputs()]
        self._outputs = [each.name for each in self.session.get_outputs()[:1]]

    @property
    def card_text(self) -> str | None:
        text: str | None = self.session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        return text

    @property
    def card(self) -> Card | None:
        return msgspec.json.decode(text, type=Card) if (text := self.card_text) else None

    def run(self, rows: Rows) -> Rows:
        """A row of finite outputs for each row. No trial tries every input, and routing must
        outlive a model that fails: that gives zeros and sets `fault`, for the host to act on.
        """
        self.runs += 1
        try:
            output = np.asarray(self.run_unchecked(rows), np.float32)
            if np.isfinite(output).all():
                return output.reshape(len(rows), -1)
            fault = "it gave NaN or infinity"
        except Exception as error:
            fault = plain_error(error)
        if len(rows) and not self.fault:
            self.fault = fault
            log.warning("model %s has failed: %s", model_id(self.content), fault)
        return np.zeros((len(rows), self._width), np.float32)

    def run_unchecked(self, rows: Rows, options: Any = None) -> Any:
        return self.session.run(self._outputs, {self._inputs[0]: rows}, options)[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxModel, (self.content, self._width)


def plain_error(error: Exception) -> str:
    """onnxruntime's message, on one short line and without its codes."""
    words = " ".join(str(error).split()).split(" : ", 3)[-1]
    return words if len(words) <= 160 else f"...{words[-160:]}"
