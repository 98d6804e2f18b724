"""Turns the options of a training command into its settings."""

from typing import Any, TypeVar

import click
import msgspec
from msgspec import Struct

S = TypeVar("S", bound=Struct)


def with_options(usual: S, options: dict[str, Any]) -> S:
    """Each option is named as a field, whose limits it must keep. None leaves the field alone."""
    context, settings = click.get_current_context(), usual
    for option in context.command.params:
        if (value := options.get(str(option.name))) is not None:
            try:
                fields = msgspec.to_builtins(settings) | {option.name: value}
                settings = msgspec.convert(fields, type(usual))
            except msgspec.ValidationError as error:
                limit = str(error).partition(" - at ")[0]
                raise click.BadParameter(limit, context, option) from None
    return settings
