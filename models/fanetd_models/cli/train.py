import click

from fanetd.cli.lazy import Commands, LazyGroup

KINDS: Commands = {
    "next-hop": ("fanetd_models.cli.next_hop", "The network of the `dqn` policy."),
    "qtable": ("fanetd_models.cli.qtable", "A table for the `qtable` policy to start from."),
    "environment": ("fanetd_models.cli.environment", "The classifier of `ca-parrot`."),
    "vertical": ("fanetd_models.cli.vertical", "The network or table of the `vertical` protocol."),
    "wavegan": ("fanetd_models.cli.wavegan", "The generator of `fanetd topology`."),
}


@click.group(cls=LazyGroup, table=KINDS)
def train() -> None:
    """Train a model on this machine. The same seed gives the same model."""
