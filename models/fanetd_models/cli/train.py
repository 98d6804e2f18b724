import click

from fanetd.cli.lazy import Commands, LazyGroup

KINDS: Commands = {}


@click.group(cls=LazyGroup, table=KINDS)
def train() -> None:
    """Train a model on this machine. The same seed gives the same model."""
