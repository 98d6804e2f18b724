import os

import click

from fanetd.errors import UserError
from fanetd_sitl.addressing import ip_address
from fanetd_sitl.lab.attach import command_on_node, node_environment, running_labs


@click.command(context_settings={"allow_interspersed_args": False})
@click.option("--lab", type=int, help="Which lab, if several are flying.")
@click.argument("node", type=click.IntRange(min=0))
@click.argument("command", nargs=-1)
def shell(lab: int | None, node: int, command: tuple[str, ...]) -> None:
    """Open a shell, or run COMMAND, on a node of a running lab.

    Nodes count from 0, and node N has the address 10.77.0.(N+1). For example:

        fanetd shell 0 ping 10.77.0.4
    """
    labs = [each for each in running_labs() if lab in (None, each)]
    if not labs:
        raise UserError("no such lab is flying: start one with `fanetd lab` in another terminal")
    if len(labs) > 1:
        raise UserError(f"several labs are flying: give --lab with one of {labs}")
    words = list(command[1:] if command[:1] == ("--",) else command)
    full = command_on_node(labs[0], node, words or [os.environ.get("SHELL", "sh")])
    if not words:
        click.echo(f"You are on node {node}, {ip_address(node)}. Try `fanetd status`.", err=True)
    os.execvpe(full[0], full, node_environment())
