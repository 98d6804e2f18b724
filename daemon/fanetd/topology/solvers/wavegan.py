"""WaveGAN's generator says how likely each link is to be in the best ring; a beam decodes that."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from fanetd.core.model import ModelKind, Rows
from fanetd.inference.admission import check_card, open_model
from fanetd.inference.loading import SHIPPED, read_model
from fanetd.inference.refusal import Refused
from fanetd.inference.runtime import OnnxModel
from fanetd.topology.rings import Array, Ring, without_gaps
from fanetd.topology.solvers.baselines import nearest_neighbour
from fanetd.topology.solvers.beam import WIDTH, beam_search

KIND = ModelKind(
    "wavegan",
    ("log_cost", "above_dearer_end", "above_cheaper_end", "above_dearest", "excess", "missing"),
)


def features(costs: Array) -> Rows:
    """For each pair of drones. Costs span six orders of magnitude, so these are log ratios."""
    exists, costs = np.isfinite(costs), without_gaps(costs)
    needed = np.partition(costs, 1)[:, 1]  # each drone needs a link at least this dear
    dearer, cheaper = np.maximum(needed, needed[:, None]), np.minimum(needed, needed[:, None])
    typical = np.exp(np.log(needed).mean())
    columns = [np.log(costs / each) for each in (typical, dearer, cheaper, needed.max())]
    columns.append(np.arcsinh((costs - (dearer + cheaper) / 2) / typical))
    known = np.tanh(np.stack(columns, -1) / 4) * 2
    return np.dstack([np.where(exists[..., None], known, 2), ~exists]).astype(np.float32)


@lru_cache(8)
def load_generator(drones: int, path: Path | None = None) -> OnnxModel:
    """The user's own, or the shipped one that was trained nearest to this size."""
    if path is None:
        sizes = {int(each.stem.split("-")[1]): each for each in SHIPPED.glob("wavegan-*.onnx")}
        path = sizes[min(sorted(sizes), key=lambda size: abs(np.log(size / drones)))]
    try:
        generator = open_model(read_model(path))
        check_card(generator, KIND)
    except Refused as refusal:
        raise refusal.naming(path) from None
    return generator


def surprise(costs: Array, generator: OnnxModel) -> Array:
    """Minus the logarithm of each link's chance."""
    odds = generator.run(features(costs)[None]).astype(float)
    if generator.fault or odds.size != costs.size:
        fault = generator.fault or "it must give log odds for each pair of drones"
        raise Refused("wrong-shaped", f"it fails on {len(costs)} drones: {fault}")
    scores = np.logaddexp(0, -odds).reshape(costs.shape)
    return without_gaps(np.where(np.isfinite(costs), scores, np.inf))


def wavegan(costs: Array, generator: OnnxModel | None = None, width: int = WIDTH) -> Ring:
    scores = surprise(costs, generator or load_generator(len(costs)))
    return beam_search(scores, without_gaps(costs), width)


def greedy(costs: Array, generator: OnnxModel | None = None) -> Ring:
    """The paper's baseline: always on to the unvisited drone with the likeliest link."""
    return nearest_neighbour(surprise(costs, generator or load_generator(len(costs))))
