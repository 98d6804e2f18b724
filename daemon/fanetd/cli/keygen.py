import os
from pathlib import Path

import click

from fanetd import keys
from fanetd.errors import UserError
from fanetd.ground.logic.orders import ground_public_key


@click.command()
@click.argument("path", type=Path)
@click.option(
    "--ground-key",
    type=Path,
    metavar="FILE",
    help="Let the holder of this file change keys over the air. It is made if it does not exist.",
)
def keygen(path: Path, ground_key: Path | None) -> None:
    """Write a new swarm key to PATH. Every node of a swarm needs a copy of the same key."""
    content = {keys.SWARM: [keys.new_key()]}
    if ground_key:
        if ground_key.resolve() == path.resolve():
            raise UserError("the ground's key needs a file of its own")
        if os.path.lexists(path):  # before a ground key is made that would match no swarm
            raise UserError(f"{path} exists, and a key is never overwritten")
        content[keys.GROUND_PUBLIC] = [ground_public_key(_ground_secret(ground_key))]
    keys.write_key_file(path, content)
    click.echo(f"Wrote {path}. Copy it to every node, and keep it secret.", err=True)


def _ground_secret(path: Path) -> bytes:
    if not os.path.lexists(path):
        keys.write_key_file(path, {keys.GROUND_SECRET: [keys.new_key()]})
        click.echo(f"Wrote {path}. Keep it on the ground: never copy it to an aircraft.", err=True)
    return keys.read_ground_secret(path)
