"""What the commands that give orders to the swarm have in common."""

from typing import Annotated

from msgspec import Meta, Struct

from fanetd.core.wire.envelope import KEY_BYTES
from fanetd.errors import UserError
from fanetd.ground.logic.orders import ground_public_key
from fanetd.keys import Keyring

Address = Annotated[int, Meta(ge=0, lt=2**32)]


class Signing(Struct):
    secret: Annotated[bytes, Meta(min_length=KEY_BYTES, max_length=KEY_BYTES)]

    def check(self, keyring: Keyring) -> None:
        if ground_public_key(self.secret) != keyring.ground_key:
            raise UserError("the station's key file does not hold the public half of that key")
