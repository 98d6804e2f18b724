"""Draws a ring from above, or the drones that prevent one."""

from io import BytesIO
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from numpy.typing import NDArray

from fanetd.topology.positions import Swarm

MOST_LABELS = 120
ALARM = "#d63b32"


def draw(swarm: Swarm, plan: dict[str, Any], linked: NDArray[np.bool_], kind: str) -> bytes:
    """`kind` is a file format, such as png."""
    figure = Figure((7.5, 6.5), dpi=100, layout="constrained")
    axes, places = figure.add_subplot(), swarm.positions[:, :2]
    if plan["ring"] is None:
        possible = list(places[np.argwhere(np.triu(linked))])
        axes.add_collection(LineCollection(possible, colors="0.75", linewidths=0.6))
        axes.set_title("No ring: the red drones are out of reach. Grey lines are possible links")
    elif plan["links"]:
        _draw_links(figure, axes, swarm, plan)
    colours = [ALARM if each in plan["out_of_reach"] else "black" for each in swarm.ids]
    axes.scatter(places[:, 0], places[:, 1], s=18, c=colours, zorder=3)
    if len(places) <= MOST_LABELS:
        for name, place, colour in zip(swarm.ids, places, colours, strict=True):
            style: dict[str, Any] = {"color": colour, "fontsize": 8, "parse_math": False}
            axes.annotate(name, place, (4, 4), textcoords="offset points", **style)
    axes.set(xlabel="East (m)", ylabel="North (m)")
    axes.set_aspect("equal", "datalim")
    file = BytesIO()
    figure.savefig(file, format=kind)
    return file.getvalue()


def _draw_links(figure: Figure, axes: Axes, swarm: Swarm, plan: dict[str, Any]) -> None:
    starts = swarm.positions[[swarm.ids.index(each) for each in plan["ring"]], :2]
    steps = np.roll(starts, -1, 0) - starts
    sinr = np.array([link["sinr_db"] for link in plan["links"]])
    arrows = axes.quiver(
        *starts.T, *steps.T, sinr, angles="xy", scale_units="xy", scale=1, width=0.004
    )
    figure.colorbar(arrows, label="SINR (dB)")
    weakest = int(sinr.argmin())
    ends = np.array([starts[weakest], starts[weakest] + steps[weakest]])
    axes.plot(*ends.T, color=ALARM, linewidth=9, alpha=0.25, zorder=0)
    axes.set_title(
        f"A ring of {len(starts)}. Its weakest link (red) has {plan['weakest_sinr_db']:.1f} dB "
        f"and {plan['weakest_rate_gbps']:.2f} Gbit/s"
    )
