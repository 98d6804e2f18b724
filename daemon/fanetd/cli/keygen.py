from pathlib import Path

import click

from fanetd.keys import write_key


@click.command()
@click.argument("path", type=Path)
def keygen(path: Path) -> None:
    """Write a new swarm key to PATH. Every node of a swarm needs a copy of the same key."""
    write_key(path)
    click.echo(f"Wrote {path}. Copy it to every node, and keep it secret.", err=True)
