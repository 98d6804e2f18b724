"""What a model sees of a candidate, in training, on snapshots and in flight."""

import numpy as np

from fanetd.core.model import ModelKind, Rows
from fanetd.core.protocols.vertical.graph import Choices
from fanetd.core.protocols.vertical.settings import PLANES
from fanetd.core.protocols.vertical.survey import LONGEST_EXPIRY_S

FEATURES = ("speed", "energy", "queue", "plane", "hops", "success", "expiry", "length")
NETWORK = ModelKind("vertical", FEATURES)
TABLE = ModelKind("vertical-table", FEATURES)

TOP_SPEED = 100.0
TOP_RANGE_M = 500.0
HALF_SCALE_HOPS = 4


def features(choices: Choices) -> Rows:
    """A row per candidate, each number from 0 to 1."""
    survey, links, node = choices.graph.survey, choices.graph.links, choices.node
    hops = choices.hops
    columns = (
        survey.speed[node] / TOP_SPEED,
        survey.energy[node],
        survey.queue[node],
        survey.plane[node] / (len(PLANES) - 1),
        hops / (hops + HALF_SCALE_HOPS),
        links.success[choices.link],
        # What matters is whether a link lasts one second or three, not 40 or 60.
        np.log1p(links.expiry[choices.link]) / np.log1p(LONGEST_EXPIRY_S),
        links.length[choices.link] / TOP_RANGE_M,
    )
    rows: Rows = np.stack(columns, axis=1, dtype=np.float32).clip(0, 1)
    return rows
