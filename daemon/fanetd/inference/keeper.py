"""Decides which model a daemon flies: the newest pushed one that works, or else its first one.

Trials run in a child and the disk is used from threads, so routing never waits for either.
"""

import asyncio
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from fanetd.core.model import Model, ModelKind
from fanetd.errors import UserError
from fanetd.inference.identity import model_id
from fanetd.inference.loading import model_file, read_model
from fanetd.inference.refusal import Refused
from fanetd.inference.runtime import OnnxModel
from fanetd.inference.store import MOST_PUSHED, Store
from fanetd.inference.trial import try_in_child

log = logging.getLogger(__name__)

WATCH_EVERY_S = 1.0
_FIRST, _INDEX = "first", "index"


class Keeper:
    def __init__(
        self,
        kind: ModelKind,
        configured: str | None,
        state_folder: Path | None,
        fly: Callable[[Model | None], None],
    ) -> None:
        self._kind, self._configured, self._fly = kind, configured, fly
        replaces = model_id(read_model(Path(configured))) if configured else None
        self._store = Store(state_folder, kind.name, replaces) if state_folder else None
        self._pushed: list[str] = []  # ids, the newest first
        self._contents: dict[str, bytes] = {}
        self._unfit: dict[str, str] = {}
        self._unsaved_because: str | None = None
        self._model: OnnxModel | None = None
        self._flying: str | None = None  # one of `_pushed`, or `_FIRST`
        self._id: str | None = None
        self._has_chosen = asyncio.Event()
        self._changing = asyncio.Lock()

    async def run(self) -> None:
        """Until it is cancelled."""
        try:
            self._pushed = await asyncio.to_thread(self._store.pushed) if self._store else []
        except UserError as error:
            self._note_unfit(_INDEX, f"the saved models are not used: {error}")
        await self._fly_best()
        self._has_chosen.set()
        while True:
            await asyncio.sleep(WATCH_EVERY_S)
            async with self._changing:
                if self._flying and self._model and (fault := self._model.fault):
                    self._note_unfit(self._flying, f"model {self._id} failed in flight: {fault}")
                    self._swap(None, None)
                    await self._fly_best()

    def content_of(self, name: str) -> bytes | None:
        """A model that is here already need not cross the mesh."""
        return self._model.content if self._model and name == self._id else self._contents.get(name)

    async def adopt(self, content: bytes) -> None:
        """Fly this model from now on, or raise Refused and change nothing."""
        await self._has_chosen.wait()
        async with self._changing:
            if (name := model_id(content)) != self._flying:
                self._swap(name, await self._open(content))
            sound = [each for each in self._pushed if each != name and each not in self._unfit]
            self._contents[name] = content
            self._unfit.pop(name, None)
            self._pushed = [name, *sound][:MOST_PUSHED]
            await self._save()

    async def roll_back(self, name: str) -> None:
        """Forget a pushed model. Doing so twice does no harm."""
        await self._has_chosen.wait()
        async with self._changing:
            if name in self._pushed or self._unsaved_because:
                self._pushed = [each for each in self._pushed if each != name]
                await self._fly_best()
                await self._save()

    def describe(self) -> dict[str, Any]:
        first = "configured" if self._configured else "shipped"
        return {
            "kind": self._kind.name,
            "id": self._id,
            "source": self._flying and (first if self._flying == _FIRST else "pushed"),
            "pushed": list(self._pushed),
            "saved": not self._unsaved_because,
            "loading": not self._has_chosen.is_set(),
            "runs": self._model.runs if self._model else 0,
        }

    def warnings(self) -> list[str]:
        shown = [text for name, text in self._unfit.items() if name != _FIRST or not self._model]
        if self._has_chosen.is_set() and not self._model:
            shown.append(f"no {self._kind.name} model can be run: routing without one")
        if self._unsaved_because:
            shown.append(f"a reboot would undo the change of model: {self._unsaved_because}")
        return shown

    async def _fly_best(self) -> None:
        for name in [each for each in (*self._pushed, _FIRST) if each not in self._unfit]:
            try:
                if name != self._flying:
                    self._swap(name, await self._open(await self._read(name)))
                return
            except Refused as refusal:
                first = model_file(self._kind, self._configured).name
                self._note_unfit(name, refusal.naming(first if name == _FIRST else f"model {name}"))
            except UserError as error:
                self._note_unfit(name, error)
        self._swap(None, None)

    async def _read(self, name: str) -> bytes:
        if name == _FIRST:
            return await asyncio.to_thread(read_model, model_file(self._kind, self._configured))
        if name not in self._contents and self._store:
            self._contents[name] = await asyncio.to_thread(self._store.read, name)
        return self._contents[name]

    async def _open(self, content: bytes) -> OnnxModel:
        await try_in_child(content, self._kind)
        try:
            return await asyncio.to_thread(OnnxModel, content, self._kind.outputs)
        except Exception as error:  # memory may be shorter here than it was in the child
            raise Refused("crashed", f"it passed its trial, but did not load: {error!r}") from None

    def _swap(self, name: str | None, model: OnnxModel | None) -> None:
        self._flying, self._model = name, model
        self._id = model_id(model.content) if model else None
        self._fly(model)
        log.info("routing with %s", f"model {self._id}" if model else "no model")

    async def _save(self) -> None:
        pushed = self._pushed
        self._contents = {name: each for name, each in self._contents.items() if name in pushed}
        self._unfit = {name: why for name, why in self._unfit.items() if name in (*pushed, _FIRST)}
        try:
            if self._store:
                await asyncio.to_thread(self._store.save, pushed, self._contents)
            elif pushed:
                raise UserError("there is no state folder")
            self._unsaved_because = None
        except UserError as error:
            self._unsaved_because = str(error)
            log.warning("the change of model is unsaved: %s", error)

    def _note_unfit(self, name: str, why: object) -> None:
        self._unfit[name] = str(why)
        log.warning("%s", why)
