"""Tries a model in this process, and refuses by name one that is not fit to route with."""

import re
import threading
from collections.abc import Callable
from functools import partial
from time import thread_time
from typing import Any

import msgspec
import numpy as np

from fanetd.core.model import ModelKind, Rows
from fanetd.inference.card import FORMAT
from fanetd.inference.refusal import Refused, check_size
from fanetd.inference.runtime import OnnxModel, plain_error

TIMED_ROWS, LONGEST_RUN_S = 256, 0.005
LONGEST_LOAD_S = 0.25  # a router sends no hello while onnxruntime loads a model
TIMINGS = 3
GIVE_UP_S = 5.0
EXTREME = 4.0  # features are scaled to about [-1, 1]
# A tensor's `external_data` field, whose first entry has the key "location".
_EXTERNAL_WEIGHTS = re.compile(rb"\x6a.{1,2}\x0a\x08location\x12", re.DOTALL)


class _Version(msgspec.Struct):
    format: int


def admit(content: bytes, kind: ModelKind) -> OnnxModel:
    model = open_model(content, kind.outputs)
    try:
        check_card(model, kind)
        _check_input(model, kind)
    except UnicodeDecodeError:
        raise Refused("cut-off", "a name in it is damaged") from None
    _check_answers(model, kind)
    if (load_s := _cpu_time(partial(OnnxModel, content), LONGEST_LOAD_S)) > LONGEST_LOAD_S:
        raise Refused("slow", f"it takes {load_s:.2f} s to load, and may take {LONGEST_LOAD_S}")
    return model


def open_model(content: bytes, outputs: int = 1) -> OnnxModel:
    """Only the checks that hold for a model of any kind."""
    check_size(len(content))
    if _EXTERNAL_WEIGHTS.search(content):
        raise Refused("cut-off", "its weights are in another file: export it as a single file")
    try:
        return OnnxModel(content, outputs)
    except ImportError as error:
        raise Refused("no-runtime", f"onnxruntime cannot be imported: {error}") from None
    except Exception as error:
        if not content or re.search("protobuf|No graph|Missing opset", str(error), re.IGNORECASE):
            raise Refused("cut-off", "it is not a whole ONNX file") from None
        raise Refused("unsupported", f"onnxruntime cannot load it: {plain_error(error)}") from None


def check_card(model: OnnxModel, kind: ModelKind) -> None:
    try:
        if not (text := model.card_text):
            return
        if (version := msgspec.json.decode(text, type=_Version).format) > FORMAT:
            raise Refused("newer-format", f"its card has format {version}, and we read {FORMAT}")
        card = model.card
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise Refused("bad-card", f"its card cannot be read: {error}") from None
    assert card
    if card.kind != kind.name:
        raise Refused("other-kind", f"its kind is {card.kind}, not {kind.name}")
    if card.features != kind.features:
        odd = ", ".join(sorted(set(card.features) ^ set(kind.features))) or "their order"
        raise Refused("other-features", f"its features and this version's differ in {odd}")


def _check_input(model: OnnxModel, kind: ModelKind) -> None:
    inputs, width = model.session.get_inputs(), len(kind.features)
    wanted = f"one float32 input of shape [batch, {width}]"
    if len(inputs) != 1:
        raise Refused("wrong-shaped", f"it has {len(inputs)} inputs, and needs {wanted}")
    dtype, shape = inputs[0].type, inputs[0].shape or [None, None]  # a shape may be left unsaid
    fixed = [each if isinstance(each, int) else None for each in shape]
    if dtype != "tensor(float)" or fixed[1:] not in ([width], [None]):
        raise Refused("wrong-shaped", f"its input is {dtype} {shape}, and it needs {wanted}")
    if fixed[0] is not None:
        raise Refused("wrong-shaped", f"its batch is fixed at {fixed[0]}: make that axis dynamic")


def _check_answers(model: OnnxModel, kind: ModelKind) -> None:
    import onnxruntime

    options = onnxruntime.RunOptions()
    options.log_severity_level = 4
    alarm = threading.Timer(GIVE_UP_S, setattr, (options, "terminate", True))
    alarm.start()
    ordinary, extreme = _trial_rows(len(kind.features))
    try:
        _check_output(model.run_unchecked(ordinary[:1], options), 1, kind, "ordinary")
        run_s = _cpu_time(partial(model.run_unchecked, ordinary, options), LONGEST_RUN_S)
        if run_s > LONGEST_RUN_S:
            took = f"{TIMED_ROWS} rows take {run_s * 1000:.1f} ms of CPU"
            raise Refused("slow", f"{took}, and may take {LONGEST_RUN_S * 1000:.0f}")
        for rows, what in ((ordinary, "ordinary"), (extreme, "extreme")):
            _check_output(model.run_unchecked(rows, options), len(rows), kind, what)
    except Refused:
        raise
    except Exception as error:
        if options.terminate:
            raise Refused("slow", f"it gave no answer in {GIVE_UP_S:.0f} s") from None
        reason = "oversized" if re.search("alloc", str(error), re.IGNORECASE) else "wrong-shaped"
        raise Refused(reason, f"it fails on a batch: {plain_error(error)}") from None
    finally:
        alarm.cancel()


def _trial_rows(width: int) -> tuple[Rows, Rows]:
    rng = np.random.default_rng(0)
    ordinary = rng.uniform(-1, 1, (TIMED_ROWS, width))
    alone, level = np.eye(width), np.ones((1, width))
    edges = np.vstack([alone, -alone, level, -level, rng.integers(-1, 2, (64, width))])
    extreme = np.vstack([0 * level, edges, EXTREME * edges])
    return ordinary.astype(np.float32), extreme.astype(np.float32)


def _check_output(output: Any, rows: int, kind: ModelKind, what: str) -> None:
    if not (isinstance(output, np.ndarray) and output.dtype.kind in "fiu"):
        raise Refused("wrong-shaped", "its first output is not a tensor of numbers")
    if output.shape != (rows, kind.outputs) and (output.shape, kind.outputs) != ((rows,), 1):
        shapes = f"{list(output.shape)}, not [{rows}, {kind.outputs}]"
        raise Refused("wrong-shaped", f"its output for a batch of {rows} has shape {shapes}")
    if not (np.abs(output) <= np.finfo(np.float32).max).all():
        raise Refused("NaN-producing", f"it gives NaN or infinity for {what} features")


def _cpu_time(job: Callable[[], object], good_enough_s: float) -> float:
    """The best of a few tries, so that neither a cold cache nor a busy machine counts."""
    times = []
    for _ in range(TIMINGS):
        started = thread_time()
        job()
        times.append(thread_time() - started)
        if times[-1] <= good_enough_s:
            break
    return min(times)
