"""An observer forwards nothing, so no node that routes may take it for a relay.

Observers therefore seal with keys of their own. They form a shadow mesh, with the same choices
over many hops as a real one, and to every other node they are strangers.
"""

from fanetd.core.wire.envelope import KEY_BYTES, derive_key


def observer_keys(swarm_keys: list[bytes]) -> list[bytes]:
    return [derive_key(key, b"observer", KEY_BYTES) for key in swarm_keys]
