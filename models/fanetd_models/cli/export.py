from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import msgspec

from fanetd.cli.common import json_option
from fanetd.core.policies.features import NEXT_HOP
from fanetd.errors import UserError
from fanetd.files import write_atomically
from fanetd.inference.admission import admit
from fanetd.inference.identity import model_id
from fanetd.inference.refusal import Refused
from fanetd_models.cli import common
from fanetd_models.next_hop import checking
from fanetd_sitl.cli.common import check_writable, seconds_option
from fanetd_sitl.routers import Router

AGREEMENT = "same_choices_as_pytorch"


@click.command()
@click.argument("source", type=Path)
@click.option("--out", type=Path, metavar="FILE", default="next-hop.onnx", show_default=True)
@click.option("--int8", is_flag=True, help="Store the weights as bytes.")
@common.scenarios_option
@common.seeds_option
@seconds_option
@json_option
def export(
    source: Path,
    out: Path,
    int8: bool,
    scenarios: str,
    seeds: int,
    seconds: float | None,
    as_json: bool,
) -> None:
    """Write a next-hop model as ONNX, with its features, settings and scores inside.

    SOURCE is the folder of a training run, or your own model: ONNX, or PyTorch as saved by
    torch.export.save or torch.jit.save.
    """
    check_writable(out)
    if out.exists() and source.exists() and out.samefile(source):
        raise UserError(f"the export would overwrite its source, {source}: give another --out")
    from fanetd_models.next_hop.exporting import read_source, to_int8

    found = to_int8(read_source(source)) if int8 else read_source(source)
    try:
        model = admit(found.packaged({}), NEXT_HOP)
    except Refused as refusal:
        raise refusal.naming(source) from None
    evaluation: dict[str, Any] = {}
    if found.run_in_pytorch:
        evaluation[checking.REFERENCE] = found.run_in_pytorch(checking.FIXED_ROWS).ravel().tolist()
    with TemporaryDirectory() as folder:
        (draft := Path(folder, "draft.onnx")).write_bytes(model.content)
        router = Router(policy="dqn", model=str(draft))
        if found.run_in_pytorch:
            evaluation[AGREEMENT] = checking.same_choices(router, model.run, found.run_in_pytorch)
        if scores := common.fly_against_formula(router, scenarios, seeds, seconds):
            evaluation |= {"seeds": seeds, "seconds": seconds, "scores": scores}
    write_atomically(out, content := found.packaged(evaluation))
    if as_json:
        click.echo(msgspec.json.encode({"model": str(out), "card": found.card(evaluation)}))
        return
    if AGREEMENT in evaluation:
        share = evaluation[AGREEMENT]
        click.echo(f"It makes PyTorch's choice in {share:.2%} of a flight's decisions.")
    if scores:
        click.echo(common.format_scores(scores))
    click.echo(f"Wrote {out}: model {model_id(content)}, {len(content):,} bytes")
