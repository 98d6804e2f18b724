import click

from fanetd.cli.lazy import LazyGroup

COMMANDS = {
    "train": ("fanetd_models.cli.train", "Train a model on this machine."),
    "export": ("fanetd_models.cli.export", "Write a next-hop model as ONNX."),
    "check": ("fanetd_models.cli.check", "Try a next-hop model here, and against the formula."),
    "push": ("fanetd.cli.pushing", "Send a signed model to the aircraft."),
    "rollback": ("fanetd.cli.pushing", "Undo a push."),
    "status": ("fanetd.cli.pushing", "Show which model each node flies."),
}


@click.group(cls=LazyGroup, table=COMMANDS)
def model() -> None:
    """Take a model from the simulator to the aircraft."""
