"""A group whose subcommands are imported only when they are used."""

import importlib
from typing import Any

import click

from fanetd.errors import UserError

Commands = dict[str, tuple[str, str]]
"""By name: the module that defines a command of that name, and one line of help."""

PACKAGES_OF_EXTRA = {
    "lab": ("highspy", "jinja2", "matplotlib", "rich"),
    "cluster": ("distributed",),
    "train": ("torch", "gymnasium", "onnx", "sklearn", "skl2onnx"),
}


class LazyGroup(click.Group):
    def __init__(self, name: str, table: Commands, **settings: Any) -> None:
        super().__init__(name, **settings)
        self._table = table

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._table)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._table:
            return None
        module = importlib.import_module(self._table[cmd_name][0])
        command: click.Command = getattr(module, cmd_name.replace("-", "_"))
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in self._table.items()])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None
        except ModuleNotFoundError as error:
            for extra, packages in PACKAGES_OF_EXTRA.items():
                if error.name in packages:
                    raise click.ClickException(
                        f"this command needs {error.name}: in a checkout of fanetd, "
                        f'run pip install ".[{extra}]"'
                    ) from None
            raise
