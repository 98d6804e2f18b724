"""Renders self-contained HTML. Every value is escaped unless a template says otherwise."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fanetd.files import write_atomically

_TEMPLATES = Environment(
    loader=PackageLoader("fanetd_sitl.reports", ""), autoescape=True, undefined=StrictUndefined
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def write_page(path: Path, template: str, **values: Any) -> None:
    write_atomically(path, _TEMPLATES.get_template(template).render(values).encode())
