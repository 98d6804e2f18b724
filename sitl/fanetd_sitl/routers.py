"""Names for what routes a flight: fanetd with some protocol and policy, a peer, or the oracle."""

import inspect
from pathlib import Path

from msgspec import Struct

from fanetd.errors import UserError
from fanetd.plugins import PROTOCOLS, load_policy, load_protocol
from fanetd_sitl.lab.peers import PEERS
from fanetd_sitl.scoring.result import Engine

ORACLE = "oracle"
DEFAULT_PROTOCOL, DEFAULT_POLICY = "predictive", "formula"


class Router(Struct, frozen=True):
    protocol: str = DEFAULT_PROTOCOL
    """A fanetd protocol, a peer or the oracle."""
    policy: str = DEFAULT_POLICY

    def __str__(self) -> str:
        return self.protocol if self.policy == DEFAULT_POLICY else f"{self.protocol}+{self.policy}"

    @property
    def is_fanetd(self) -> bool:
        return self.protocol != ORACLE and self.protocol not in PEERS


def choose_router(name: str, engine: Engine, policy: str | None = None) -> Router:
    """Resolve PROTOCOL, PROTOCOL+POLICY, a peer or `oracle`, and check that it can run."""
    protocol, _, named_policy = name.partition("+")
    router = Router(
        DEFAULT_PROTOCOL if protocol == "fanetd" else protocol,
        policy or named_policy or DEFAULT_POLICY,
    )
    if router.is_fanetd:
        if router.protocol not in PROTOCOLS and ":" not in router.protocol:
            others = list(PEERS) if engine == "lab" else [ORACLE]
            raise UserError(
                f"no router is called {protocol!r}: choose {', '.join([*PROTOCOLS, *others])}, "
                "or give your own protocol as FILE.py:Class or package.module:Class"
            )
        load_protocol(router.protocol)
        load_policy(router.policy)
    elif router.policy != DEFAULT_POLICY:
        raise UserError(f"{protocol} takes no policy")
    elif protocol == ORACLE:
        if engine == "lab":
            raise UserError("the oracle runs only in the simulator")
    elif engine == "sim":
        raise UserError(f"{protocol} is a real program, so it runs only in the lab")
    else:
        PEERS[protocol].find_program()
    return router


def plugin_sources(router: Router) -> list[bytes]:
    """The text of the modules that define this router's protocol and policy."""
    if not router.is_fanetd:
        return []
    classes = load_protocol(router.protocol), load_policy(router.policy)
    return [Path(inspect.getfile(each)).read_bytes() for each in classes]
