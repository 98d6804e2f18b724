"""One style of figure for every paper: panels of lines, or of bars, with intervals."""

from collections.abc import Sequence
from io import BytesIO
from math import ceil, inf

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from msgspec import Struct

from fanetd_sitl.reproduce.estimates import Estimate

PANELS_PER_ROW = 3
MARKERS = "osD^vP*X<>"


class Panel(Struct):
    """Numbers in `x` give lines, and names give bars. A series may have None for a gap."""

    x_label: str
    y_label: str
    x: Sequence[float] | Sequence[str]
    series: dict[str, Sequence[Estimate | None]]
    title: str = ""
    log_y: bool = False


def draw(panels: list[Panel]) -> bytes:
    """As PNG. A name has the same colour in every panel."""
    columns = 2 if len(panels) == 4 else min(len(panels), PANELS_PER_ROW)
    rows = ceil(len(panels) / columns)
    figure = Figure((4.2 * columns, 3.1 * rows + 0.5), dpi=90, layout="constrained")
    names = list(dict.fromkeys(name for panel in panels for name in panel.series))
    legend: dict[str, Artist] = {}
    for place, panel in enumerate(panels, 1):
        axes = figure.add_subplot(rows, columns, place)
        _draw_panel(axes, panel, names)
        handles, labels = axes.get_legend_handles_labels()
        legend.update(zip(labels, handles, strict=True))
    if len(legend) > 1:
        figure.legend(legend.values(), list(legend), loc="outside lower center", ncols=2 * columns)
    file = BytesIO()
    figure.savefig(file, format="png")
    return file.getvalue()


def _draw_panel(axes: Axes, panel: Panel, names: list[str]) -> None:
    has_bars, width = isinstance(panel.x[0], str), 0.8 / len(panel.series)
    for place, (name, values) in enumerate(panel.series.items()):
        known = {at: each for at, each in enumerate(values) if each}
        means = [each.mean for each in known.values()]
        margins = [each.margin if each.margin < inf else 0 for each in known.values()]
        style = names.index(name)
        if has_bars:
            lefts = [at - 0.4 + width * (place + 0.5) for at in known]
            hatch = "///" if style >= 10 else None  # there are ten colours
            axes.bar(lefts, means, width, yerr=margins, color=f"C{style}", hatch=hatch, label=name)
        else:
            x, look = [panel.x[at] for at in known], f"C{style % 10}{MARKERS[style % 10]}-"
            axes.errorbar(x, means, margins, fmt=look, markersize=4, capsize=2, label=name)
    if has_bars:
        axes.set_xticks(range(len(panel.x)), map(str, panel.x))
    axes.set(xlabel=panel.x_label, ylabel=panel.y_label, title=panel.title)
    axes.set_yscale("log" if panel.log_y else "linear")
    axes.grid(alpha=0.3)
    axes.set_axisbelow(True)
