"""A comparison as a table, CSV, JSON and a page with plots."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from fanetd.files import write_atomically
from fanetd.tables import as_text
from fanetd_sitl.compare.comparison import RESULTS_FILE
from fanetd_sitl.compare.summary import Summary
from fanetd_sitl.reports.pages import write_page
from fanetd_sitl.scoring.result import LOSS_FLOOR, VERSION, Result


def _with_interval(value: float, low: float | None, high: float | None, form: str) -> str:
    return f"{value:{form}}" + ("" if low is None else f" ({low:{form}} to {high:{form}})")


def summary_rows(summaries: list[Summary]) -> list[list[str]]:
    first = summaries[0].router
    header = ["Scenario", "Router", "Avoidable loss", f"Times that of {first}"]
    return [[*header, "Delivered", "Bound", "Outage (s)", "Control (ms/s)"]] + [
        [
            each.scenario,
            each.router + (" (late)" if each.late_flights else ""),
            _with_interval(
                each.avoidable_loss, each.avoidable_loss_low, each.avoidable_loss_high, ".2%"
            ),
            ""
            if each.router == first
            else _with_interval(each.loss_ratio, each.loss_ratio_low, each.loss_ratio_high, ".3g"),
            f"{each.pdr:.1%}",
            f"{each.bound:.1%}",
            f"{each.longest_outage_s:.1f}",
            f"{each.control_air_ms_per_s:.2f}",
        ]
        for each in summaries
    ]


def as_json(summaries: list[Summary], results: list[Result]) -> bytes:
    return msgspec.json.encode({"version": VERSION, "summary": summaries, "flights": results})


def write_comparison(folder: Path, summaries: list[Summary], results: list[Result]) -> Path:
    """Returns the report's path."""
    write_atomically(folder / RESULTS_FILE, as_json(summaries, results))
    write_atomically(folder / "summary.csv", _as_csv(summaries))
    write_atomically(folder / "flights.csv", _as_csv(results))
    report = folder / "report.html"
    rows, plot = summary_rows(summaries), _plot(summaries)
    write_page(report, "comparison.html", rows=rows, plot=plot, results=results)
    return report


def _cell(value: Any) -> Any:
    text = "; ".join(value) if isinstance(value, list) else value
    return as_text(text) if isinstance(text, str) else text


def _as_csv(records: Sequence[msgspec.Struct]) -> bytes:
    rows = []
    for record in msgspec.to_builtins(records):
        row: dict[str, Any] = {}
        for key, value in record.items():
            parts = value if isinstance(value, dict) else {"": value}
            row |= {f"{key}_{part}".rstrip("_"): _cell(each) for part, each in parts.items()}
        rows.append(row)
    text = io.StringIO()
    writer = csv.DictWriter(text, list({key: None for row in rows for key in row}))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def _plot(summaries: list[Summary]) -> str:
    scenarios = list(dict.fromkeys(each.scenario for each in summaries))
    routers = list(dict.fromkeys(each.router for each in summaries))
    figure = Figure((11, 1.4 + 0.2 * len(summaries) + 0.15 * len(scenarios)), layout="constrained")
    loss, air = figure.subplots(1, 2, sharey=True, width_ratios=(2, 1))
    for rank, router in enumerate(routers):
        own = [each for each in summaries if each.router == router]
        rows = [
            scenarios.index(each.scenario) + (rank + 1) / (len(routers) + 1) - 0.5 for each in own
        ]
        _plot_losses(loss, rows, own, f"C{rank}")
        airtimes = [each.control_air_ms_per_s for each in own]
        air.barh(rows, airtimes, 0.8 / (len(routers) + 1), color=f"C{rank}")
    loss.set(xscale="log", xlim=(LOSS_FLOOR * 0.8, 1), ylim=(len(scenarios) - 0.5, -0.5))
    loss.set_xticks([0.001, 0.01, 0.1, 1], ["0.1% or less", "1%", "10%", "100%"])
    loss.xaxis.set_minor_formatter(NullFormatter())
    loss.set_yticks(range(len(scenarios)), scenarios, parse_math=False)
    loss.set_xlabel("Avoidable loss, with its 95% interval")
    air.set_xlabel("Control airtime per node (ms/s)")
    for axes in (loss, air):
        axes.grid(axis="x", alpha=0.3)
        for row in range(1, len(scenarios), 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f1f3f6", zorder=0)
    legend = figure.legend(loss.lines, routers, loc="outside upper center", ncols=5, frameon=False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    drawn = io.StringIO()
    figure.savefig(drawn, format="svg", metadata={"Creator": None, "Date": None})
    return drawn.getvalue()[drawn.getvalue().index("<svg") :]


def _plot_losses(axes: Axes, rows: list[float], summaries: list[Summary], colour: str) -> None:
    for row, each in zip(rows, summaries, strict=True):
        if each.avoidable_loss_low is not None and each.avoidable_loss_high is not None:
            low = max(LOSS_FLOOR, each.avoidable_loss_low)
            axes.hlines(row, low, max(low, each.avoidable_loss_high), color=colour)
    axes.plot([max(LOSS_FLOOR, each.avoidable_loss) for each in summaries], rows, "o", color=colour)
