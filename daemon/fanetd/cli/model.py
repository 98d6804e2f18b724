import click

from fanetd.cli.lazy import LazyGroup

COMMANDS = {
    "train": ("fanetd_models.cli.train", "Train a model on this machine."),
}


@click.group(cls=LazyGroup, table=COMMANDS)
def model() -> None:
    """Take a model from the simulator to the aircraft."""
