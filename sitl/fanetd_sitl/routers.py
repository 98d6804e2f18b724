"""Names for what routes a flight: fanetd with some protocol and policy, a peer, or the oracle."""

import inspect
from pathlib import Path

from msgspec import Struct, structs

from fanetd.core.model import ModelKind
from fanetd.errors import UserError
from fanetd.inference.loading import load_model, model_file
from fanetd.inference.tables import read_table, table_file
from fanetd.plugins import PROTOCOLS, Stack, load_stack
from fanetd_sitl.lab.peers import PEERS
from fanetd_sitl.ns3.building import find_program
from fanetd_sitl.ns3.settings import NS3_ROUTERS
from fanetd_sitl.scoring.result import Engine

ORACLE = "oracle"
SIMULATED_ONLY = [ORACLE, *NS3_ROUTERS]
DEFAULT_PROTOCOL = "predictive"


class Router(Struct, frozen=True):
    protocol: str = DEFAULT_PROTOCOL
    """A fanetd protocol, a peer, a router of ns-3 or the oracle."""
    policy: str | None = None
    """None for the protocol's default."""
    model: str | None = None
    """None for the shipped one."""

    def __str__(self) -> str:
        policy, model = self.policy and f"+{self.policy}", self.model and f"@{self.model}"
        return f"{self.protocol}{policy or ''}{model or ''}"

    @property
    def is_fanetd(self) -> bool:
        return self.protocol not in SIMULATED_ONLY and self.protocol not in PEERS


def choose_router(
    name: str, engine: Engine, policy: str | None = None, model: str | Path | None = None
) -> Router:
    """Resolve PROTOCOL[+POLICY][@MODEL], a peer or `oracle`, and check that it can run."""
    name, _, named_model = name.partition("@")
    protocol, _, named_policy = name.partition("+")
    router = Router(
        DEFAULT_PROTOCOL if protocol == "fanetd" else protocol,
        policy or named_policy or None,
        str(model or named_model) or None,
    )
    if router.is_fanetd:
        if router.protocol not in PROTOCOLS and ":" not in router.protocol:
            others = list(PEERS) if engine == "lab" else SIMULATED_ONLY
            raise UserError(
                f"no router is called {protocol!r}: choose {', '.join([*PROTOCOLS, *others])}, "
                "or give your own protocol as FILE.py:Class or package.module:Class"
            )
        stack = load_stack(router.protocol, router.policy)
        if kind := _model_kind(stack):
            load_model(kind, router.model)
        elif stack.has_table:
            read_table(table_file(router.model))
        elif router.model:
            raise UserError(f"{name} runs no model")
        if router.policy == next(iter(stack.protocol.policies), None):
            return structs.replace(router, policy=None)
    elif router.policy or router.model:
        raise UserError(f"{protocol} takes no policy and no model")
    elif protocol in SIMULATED_ONLY:
        if engine == "lab":
            raise UserError(f"{protocol} runs only in the simulator")
        if protocol in NS3_ROUTERS:
            find_program()
    elif engine == "sim":
        raise UserError(f"{protocol} is a real program, so it runs only in the lab")
    else:
        PEERS[protocol].find_program()
    return router


def _model_kind(stack: Stack) -> ModelKind | None:
    return stack.model_kind or stack.controller_model_kind


def plugin_sources(router: Router) -> list[bytes]:
    """The text of the modules that define this router's protocol and policy, and its model."""
    if router.protocol in NS3_ROUTERS:
        return [find_program().name.encode()]
    if not router.is_fanetd:
        return []
    stack = load_stack(router.protocol, router.policy)
    files = [Path(inspect.getfile(each)) for each in (stack.protocol, stack.policy)]
    if kind := _model_kind(stack):
        files.append(model_file(kind, router.model))
    elif stack.has_table:
        files.append(table_file(router.model))
    return [file.read_bytes() for file in files]
