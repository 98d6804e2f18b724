"""Freezes a core, and thaws it without letting the file run anything but the core's own classes.

A record is sealed, but a lost drone holds the key, so its content is not trusted.
"""

import importlib
import io
import pickle
from collections.abc import Collection
from types import MethodType
from typing import Any

import numpy as np

from fanetd.core.motion.tracker import Tracker
from fanetd.core.node import Node
from fanetd.core.wire.envelope import KEY_BYTES, derive_key

_CORE = "fanetd.core."
_ALSO_ALLOWED = {
    ("collections", "Counter"),
    ("collections", "OrderedDict"),
    ("collections", "deque"),
    ("fanetd.inference.runtime", "OnnxModel"),
    ("ipaddress", "IPv4Network"),
    ("random", "Random"),
}
_TRACKER = b"tracker"


def _fingerprint(key: bytes) -> bytes:
    return derive_key(key, b"fingerprint", KEY_BYTES)


def _array(kind: str, shape: tuple[int, ...], content: bytes, is_scalar: bool) -> Any:
    """numpy's own way back would also build arrays of pointers."""
    array = np.frombuffer(content, kind).reshape(shape).copy()
    return array[()] if is_scalar else array


class _Freezer(pickle.Pickler):
    def __init__(self, file: io.BytesIO, tracker: Tracker, keys: list[bytes]) -> None:
        super().__init__(file, protocol=5)
        self._tracker = tracker
        self._keys = keys

    def persistent_id(self, thing: object) -> bytes | None:
        # Keys stay out, or a record sealed with an old key would give away the next one.
        if type(thing) is bytes and thing in self._keys:
            return _fingerprint(thing)
        return _TRACKER if thing is self._tracker else None

    def reducer_override(self, thing: object) -> Any:
        if isinstance(thing, np.ndarray | np.generic):
            is_scalar = isinstance(thing, np.generic)
            return _array, (thing.dtype.str, thing.shape, thing.tobytes(), is_scalar)
        return NotImplemented


class _Thawer(pickle.Unpickler):
    def __init__(
        self, snapshot: bytes, tracker: Tracker, keys: list[bytes], plugins: Collection[str]
    ) -> None:
        super().__init__(io.BytesIO(snapshot))
        self._kept_out = {_TRACKER: tracker} | {_fingerprint(key): key for key in keys}
        self._plugins = plugins

    def persistent_load(self, name: bytes) -> object:
        """A key that we lack matters only if frames were sealed with it."""
        return self._kept_out.get(name, name)

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == (__name__, _array.__name__):
            return _array
        if (module, name) == ("builtins", "getattr"):
            return self._method
        if self._is_trusted(module) or (module, name) in _ALSO_ALLOWED:
            found = getattr(importlib.import_module(module), name, None)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} is not a class of the core")

    def _is_trusted(self, module: str) -> bool:
        return module.startswith(_CORE) or module in self._plugins

    def _method(self, owner: object, name: str) -> MethodType:
        method = getattr(owner, name)
        if isinstance(method, MethodType) and self._is_trusted(method.__func__.__module__):
            return method
        raise pickle.UnpicklingError(f"{name} is not a method of the core")


def freeze(node: Node, keys: list[bytes]) -> bytes:
    file = io.BytesIO()
    _Freezer(file, node.tracker, keys).dump(node)
    return file.getvalue()


def thaw(snapshot: bytes, tracker: Tracker, keys: list[bytes], plugins: Collection[str]) -> Node:
    """`plugins` names the modules of the user's own protocol and policy."""
    node = _Thawer(snapshot, tracker, keys, plugins).load()
    if not isinstance(node, Node):
        raise pickle.UnpicklingError("it holds no core")
    return node
