from pathlib import Path

import click
import msgspec

from fanetd.cli.common import format_table, json_option
from fanetd.errors import UserError
from fanetd.files import write_atomically
from fanetd_sitl.cli import common


@click.command()
@click.option("--out", type=Path, metavar="FILE", default="environment.onnx", show_default=True)
@click.option(
    "--flights",
    type=click.IntRange(2, 5000),
    default=100,
    show_default=True,
    help="Each is flown through all three environments.",
)
@click.option("--folds", type=click.IntRange(2, 100), default=10, show_default=True)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=1, show_default=True)
@json_option
def environment(out: Path, flights: int, folds: int, seed: int, as_json: bool) -> None:
    """Train ca-parrot's classifier of radio environments.

    A random forest, a linear SVM and a small network are cross-validated, and the best is saved.
    """
    if folds > flights:
        raise UserError(f"{folds} folds need at least {folds} flights, since none is split")
    common.check_writable(out)
    from fanetd_models.environment import learners
    from fanetd_models.environment.windows import collect

    windows, scores = collect(flights, seed), {}
    with common.counting() as show:
        for name in learners.LEARNERS:
            scores[name] = learners.cross_validate(name, windows, folds, seed)
            show("learners", len(scores), len(learners.LEARNERS))
    training = {"flights": flights, "windows": len(windows.labels), "seed": seed}
    content, card = learners.best_that_flies(windows, seed, training, scores, _warn)
    write_atomically(out, content)
    if as_json:
        click.echo(msgspec.json.encode({"model": str(out), "card": card}))
        return
    rows = [[name, f"{each.accuracy:.1%} ± {each.margin:.1%}"] for name, each in scores.items()]
    click.echo(format_table([["Learner", f"Accuracy over {folds} folds"], *rows]))
    click.echo(f"\nThe {card.training['learner']} is in {out}.")


def _warn(text: str) -> None:
    click.echo(f"Warning: {text}", err=True)
