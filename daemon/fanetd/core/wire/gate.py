"""Seals outgoing frames, and admits incoming ones only if they are authentic and fresh.

Freshness needs no wall clock and no disk. Each boot draws a random id and stamps its frames
with its own uptime. A sender is trusted once it echoes a recent (boot id, stamp) of ours, which
no recording can do. From then on its stamps must rise, and keep pace with our own clock, so a
frame that we missed cannot be played to us later either.
"""

import struct
from dataclasses import dataclass
from random import Random

from cryptography.exceptions import InvalidTag

from fanetd.core.wire import envelope
from fanetd.core.wire.addresses import MAX_NODES
from fanetd.core.wire.envelope import HEADER, NONCE, UNICAST_FLAG
from fanetd.core.wire.sections import GREETINGS, BadFrame, Sections, pack_sections, unpack_sections

GREETING = struct.Struct(f"!{envelope.BOOT_BYTES}sI?")  # boot id, stamp, please answer
GREETINGS_PER_FRAME = 16
GREETING_LIFE_S = 2.0
ECHO_WINDOW_MS = 3000
MAX_DELAY_S = 1.5
CLOCK_DRIFT = 500e-6
LAST_STAMP = 2**32 - 1


@dataclass(slots=True)
class _Session:
    boot: bytes
    newest: list[int]  # broadcast and unicast apart, since radios queue them apart
    booted_at: float  # on our clock
    seen_at: float
    proven_at: int = 0  # our own stamp


@dataclass(slots=True)
class _Greeting:
    source: int
    stamp: int
    wants_answer: bool
    expires: float


class Gate:
    def __init__(self, swarm_keys: list[bytes], address: int, rng: Random, now: float) -> None:
        self.set_keys(swarm_keys)
        self._address = address
        self._rng = rng
        self._sessions: dict[int, _Session] = {}
        self._owed: dict[bytes, _Greeting] = {}
        self.greeting_is_urgent = False
        self._new_boot(now)

    def set_keys(self, swarm_keys: list[bytes]) -> None:
        """The first key seals, and any opens. Sessions carry over, so a change costs no frame."""
        self._sealing_key = swarm_keys[0]
        self._key_id = envelope.key_id(swarm_keys[0])
        self._keys_by_id: dict[int, list[bytes]] = {}
        for key in swarm_keys:
            self._keys_by_id.setdefault(envelope.key_id(key), []).append(key)

    def is_own(self, datagram: bytes) -> bool:
        return datagram[NONCE].startswith(self._boot)

    def _new_boot(self, now: float) -> None:
        self._boot = self._rng.randbytes(envelope.BOOT_BYTES)
        self._booted_at = now
        self._stamp = 0
        for session in self._sessions.values():
            session.proven_at = 0

    def _next_stamp(self, now: float) -> int:
        return max(self._stamp + 1, int((now - self._booted_at) * 1000))

    def seal(self, sections: Sections, to: int | None, now: float) -> bytes:
        if self._next_stamp(now) > LAST_STAMP:
            self._new_boot(now)
        self._stamp = self._next_stamp(now)
        flags = self._key_id if to is None else self._key_id | UNICAST_FLAG
        header = HEADER.pack(envelope.VERSION, flags, self._boot, self._stamp)
        return header + envelope.boot_cipher(self._sealing_key, self._address, self._boot).encrypt(
            header[NONCE], pack_sections(sections), envelope.associated_data(header, to)
        )

    def decrypt(self, datagram: bytes, source: int) -> tuple[bytes, int, bool, bytes]:
        """The boot id, stamp, unicast flag and body of an authentic frame, fresh or not."""
        if len(datagram) < envelope.OVERHEAD:
            raise BadFrame("too_short")
        version, flags, boot, stamp = HEADER.unpack_from(datagram)
        if version != envelope.VERSION:
            raise BadFrame("other_version")
        keys = self._keys_by_id.get(flags & ~UNICAST_FLAG, ())
        unicast = flags >= UNICAST_FLAG
        header, sealed = datagram[: HEADER.size], datagram[HEADER.size :]
        associated = envelope.associated_data(header, self._address if unicast else None)
        for key in keys:
            try:
                body = envelope.boot_cipher(key, source, boot).decrypt(
                    header[NONCE], sealed, associated
                )
            except InvalidTag:
                continue
            return boot, stamp, unicast, body
        raise BadFrame("bad_seal" if keys else "other_key")

    def open(self, datagram: bytes, source: int, now: float) -> Sections:
        """The sections of an authentic and fresh frame. Anything else raises BadFrame."""
        boot, stamp, unicast, body = self.decrypt(datagram, source)
        session = self._sessions.get(source)
        if session and session.boot != boot:
            session = None
        if session and stamp <= session.newest[unicast]:
            raise BadFrame("replayed")

        sections = unpack_sections(body)
        echo, wants_answer = (
            self._find_echo(sections[GREETINGS], now) if GREETINGS in sections else (0, False)
        )
        booted_at = now - stamp / 1000
        if session and booted_at - session.booted_at < (
            MAX_DELAY_S + (drift := (now - session.seen_at) * CLOCK_DRIFT)
        ):
            session.newest[unicast] = stamp
            session.booted_at = min(booted_at, session.booted_at + drift)
            session.seen_at = now
        elif echo > (self._sessions[source].proven_at if source in self._sessions else 0):
            self._trust(source, _Session(boot, [stamp, stamp], booted_at, now))
        else:
            self._greet(source, boot, stamp, True, now)
            raise BadFrame("delayed" if session else "unproven")
        if wants_answer:
            self._greet(source, boot, stamp, False, now)
        return sections

    def _find_echo(self, greetings: bytes, now: float) -> tuple[int, bool]:
        """The recent stamp of ours that the sender echoes, or 0, and whether it wants ours."""
        if len(greetings) % GREETING.size:
            raise BadFrame("malformed")
        for boot, stamp, wants_answer in GREETING.iter_unpack(greetings):
            if boot == self._boot:
                recent = self._next_stamp(now) - ECHO_WINDOW_MS < stamp <= self._stamp
                return stamp if recent else 0, wants_answer
        return 0, False

    def _trust(self, source: int, session: _Session) -> None:
        # Only an echo of a later frame may replace it, so that an earlier boot of
        # the same node cannot be played back in.
        session.proven_at = self._stamp
        self._sessions[source] = session
        self._owed.pop(session.boot, None)
        if len(self._sessions) > 2 * MAX_NODES:
            del self._sessions[min(self._sessions, key=lambda a: self._sessions[a].seen_at)]

    def _greet(self, source: int, boot: bytes, stamp: int, wants_answer: bool, now: float) -> None:
        if boot not in self._owed:
            self.greeting_is_urgent = True
            if len(self._owed) >= MAX_NODES:
                del self._owed[next(iter(self._owed))]
        self._owed[boot] = _Greeting(source, stamp, wants_answer, now + GREETING_LIFE_S)

    def unanswering(self, now: float) -> set[int]:
        """Nodes that are heard, but have not shown that they hear us."""
        asking = [each for each in self._owed.values() if each.wants_answer and each.expires > now]
        return {greeting.source for greeting in asking}

    def take_greetings(self, room: int, now: float) -> bytes:
        """Greetings for the next hello. Questions repeat until answered; answers go once."""
        self.greeting_is_urgent = False
        packed = b""
        room = min(room, GREETINGS_PER_FRAME * GREETING.size)
        for boot in list(self._owed):
            if len(packed) + GREETING.size > room:
                break
            greeting = self._owed.pop(boot)
            if greeting.expires > now:
                packed += GREETING.pack(boot, greeting.stamp, greeting.wants_answer)
                if greeting.wants_answer:
                    self._owed[boot] = greeting
        return packed
