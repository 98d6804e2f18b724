from pathlib import Path
from typing import Any

import click
import msgspec

from fanetd.cli.common import format_table, json_option
from fanetd.core.policies.features import NEXT_HOP
from fanetd.errors import UserError
from fanetd.inference.loading import load_model
from fanetd_models.cli import common
from fanetd_models.next_hop import checking
from fanetd_models.next_hop.table import is_table
from fanetd_sitl.cli.common import seconds_option
from fanetd_sitl.routers import choose_router

LABELS = {
    "memory_mb": "Memory, with onnxruntime: {:.0f} MB",
    "pytorch_difference": "Largest difference from PyTorch: {:.2g} of the cost",
    "same_choices": "Same choice as PyTorch: {:.2%} of decisions",
    "round_ms": "A decision round at 10 drones: {:.3f} ms",
    "formula_round_ms": "The formula's: {:.3f} ms",
}


@click.command()
@click.argument("file", type=Path, required=False)
@click.option("--source", type=Path, help="What it was exported from, to compare their choices.")
@common.scenarios_option
@common.seeds_option
@seconds_option
@json_option
def check(
    file: Path | None,
    source: Path | None,
    scenarios: str,
    seeds: int,
    seconds: float | None,
    as_json: bool,
) -> None:
    """Try a next-hop model on this machine, and fly it against the formula.

    FILE is an ONNX model or a .json Q-table; by default, the shipped model.
    """
    if is_table(file) and source:
        raise UserError("--source is for ONNX models")
    found = {} if is_table(file) else _try_model(file, source)
    router = choose_router("predictive", "sim", "qtable" if is_table(file) else "dqn", file)
    found["round_ms"] = checking.time_rounds(router)
    found["formula_round_ms"] = checking.time_rounds(choose_router("predictive", "sim", "formula"))
    scores = common.fly_against_formula(router, scenarios, seeds, seconds)
    if as_json:
        click.echo(msgspec.json.encode(found | {"scores": scores}))
        return
    click.echo(
        format_table([LABELS[key].format(value).split(": ") for key, value in found.items()])
    )
    if scores:
        click.echo(f"\n{common.format_scores(scores)}")


def _try_model(file: Path | None, source: Path | None) -> dict[str, Any]:
    before_mb = checking.resident_mb()
    model = load_model(NEXT_HOP, file)
    found = {"memory_mb": checking.resident_mb() - before_mb}
    reference = model.card.evaluation.get(checking.REFERENCE) if model.card else None
    if source:
        from fanetd_models.next_hop.exporting import read_source

        if not (run_in_pytorch := read_source(source).run_in_pytorch):
            raise UserError(f"{source} is not a PyTorch model or a training run")
        reference = run_in_pytorch(checking.FIXED_ROWS)
        router = choose_router("predictive", "sim", "dqn", file)
        found["same_choices"] = checking.same_choices(router, model.run, run_in_pytorch)
    if reference is not None:
        found["pytorch_difference"] = difference = checking.difference(model, reference)
        is_int8 = bool(model.card and model.card.training.get("int8"))
        if not difference <= checking.TOLERANCE and not is_int8:
            raise UserError(
                f"its outputs differ from PyTorch's by up to {difference:.2g} of the cost"
            )
    return found
