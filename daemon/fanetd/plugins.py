"""Finds protocols and policies by name, ours or the user's."""

import importlib
import importlib.util
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from msgspec import Struct

from fanetd.core.model import ModelKind
from fanetd.core.policies.base import Policy
from fanetd.core.policies.formula import Formula
from fanetd.core.policies.qtable import QTable
from fanetd.core.protocols.base import Protocol
from fanetd.errors import UserError

PROTOCOLS = {
    "predictive": "fanetd.core.protocols.predictive.protocol:Predictive",
    "qscr": "fanetd.core.protocols.clusters.qscr:Qscr",
    "icra": "fanetd.core.protocols.clusters.icra:Icra",
    "wca": "fanetd.core.protocols.clusters.wca:Wca",
    "gpsr": "fanetd.core.protocols.geographic.gpsr:Gpsr",
    "qgeo": "fanetd.core.protocols.geographic.qgeo:QGeo",
    "q-proposed": "fanetd.core.protocols.geographic.q_proposed.protocol:QProposed",
    "ca-parrot": "fanetd.core.protocols.parrot.adaptive:CaParrot",
    "parrot": "fanetd.core.protocols.parrot.protocol:Parrot",
    "vertical": "fanetd.core.protocols.vertical.protocol:Vertical",
}


class Stack(Struct, frozen=True):
    """A protocol with a policy that it can use."""

    protocol: type[Protocol]
    policy: type[Policy]
    policy_name: str | None

    @property
    def has_table(self) -> bool:
        return issubclass(self.policy, QTable)

    @property
    def takes_model(self) -> bool:
        """Whether a node can be given one, or a table in its place."""
        return self.has_table or bool(self.model_kind)

    @property
    def model_kind(self) -> ModelKind | None:
        return self.policy.model_kind or self.protocol.model_kind

    @property
    def controller_model_kind(self) -> ModelKind | None:
        controller = self.protocol.controller
        return (self.policy.controller_model_kind or controller.model_kind) if controller else None


def load_stack(protocol_name: str, policy_name: str | None = None) -> Stack:
    """Without a policy, it takes the protocol's default."""
    protocol: type[Protocol] = _load(protocol_name, "protocol", PROTOCOLS, Protocol)
    if not isinstance(getattr(protocol, "name", None), str):
        raise UserError(f"protocol {protocol_name} needs a class attribute `name`")
    if not protocol.policies:
        if policy_name:
            raise UserError(f"{protocol_name} takes no policy")
        return Stack(protocol, Formula, None)
    policy_name = policy_name or next(iter(protocol.policies))
    policy = _load(policy_name, "policy", protocol.policies, protocol.policy_base)
    return Stack(protocol, policy, policy_name)


def _load(name: str, kind: str, built_in: dict[str, str], base: type) -> Any:
    source, _, class_name = built_in.get(name, name).rpartition(":")
    if not source:
        raise UserError(
            f"no {kind} is called {name!r}: choose {', '.join(built_in)}, "
            "or give your own as FILE.py:Class or package.module:Class"
        )
    try:
        if source.endswith(".py"):
            module = _import_file(Path(source).resolve())
        else:
            module = importlib.import_module(source)
    except Exception as error:
        raise UserError(f"cannot load {kind} {name}: {type(error).__name__}: {error}") from None
    found = getattr(module, class_name, None)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise UserError(f"{source} has no subclass of {base.__name__} called {class_name!r}")
    if missing := getattr(found, "__abstractmethods__", None):
        raise UserError(f"{kind} {name} must define {', '.join(sorted(missing))}")
    return found


@cache
def _import_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"fanetd_plugin_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
