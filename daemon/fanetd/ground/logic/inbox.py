"""A node's side of a model push: gathers the parts, and makes the receipts.

It sees only orders whose signature has been checked, and it outlasts connections to the broker.
"""

from collections.abc import Callable

from msgspec import Struct

from fanetd.ground.logic.orders import ModelPart, RollBack
from fanetd.ground.logic.report import Receipt, clip
from fanetd.inference.identity import model_id
from fanetd.inference.refusal import Refused, check_size

REPEATS_OF_OUTCOME = 30


class Task(Struct):
    job: int
    model: str
    content: bytes | None
    """None for a rollback."""


class Inbox:
    def __init__(self, content_of: Callable[[str], bytes | None]) -> None:
        self._content_of = content_of
        self._receipt: Receipt | None = None
        self._task: Task | None = None
        self._is_gathering = False
        self._gathered_model, self._gathered = "", bytearray()
        self._repeats = 0

    def take(self, order: ModelPart | RollBack) -> None:
        if not self._receipt or order.job != self._receipt.job:
            self._receipt, self._task, self._repeats = Receipt(order.job), None, 0
            self._is_gathering = True
        if not self._is_gathering:
            return
        try:
            content = self._gather(order, self._receipt) if isinstance(order, ModelPart) else None
        except Refused as refusal:
            return self.finish(order.job, refusal)
        if content is not None or isinstance(order, RollBack):
            self._task, self._is_gathering = Task(order.job, order.model, content), False
            self._receipt.is_trying = True

    def _gather(self, part: ModelPart, receipt: Receipt) -> bytes | None:
        """The whole model, once it is here."""
        check_size(part.size)
        if (held := self._content_of(part.model)) is not None:
            return held
        if part.model != self._gathered_model:
            self._gathered_model, self._gathered = part.model, bytearray()
        if part.offset == len(self._gathered):
            self._gathered += part.content
        receipt.received = len(self._gathered)
        if len(self._gathered) < part.size:
            return None
        content, self._gathered = bytes(self._gathered), bytearray()
        if model_id(content) != part.model:
            raise Refused("cut-off", "what arrived is not the model that was signed")
        return content

    def next_task(self) -> Task | None:
        """What the host must do now, and then `finish`."""
        task, self._task = self._task, None
        return task

    def finish(self, job: int, refusal: Refused | None) -> None:
        if self._receipt and self._receipt.job == job:
            why = (refusal.reason, clip(refusal.detail)) if refusal else None
            self._receipt, self._is_gathering = Receipt(job, is_done=True, refusal=why), False

    def receipt(self) -> Receipt | None:
        """For the next report. A ground that misses every repeat just gives the order again."""
        if self._receipt and self._receipt.is_done:
            self._repeats += 1
            if self._repeats > REPEATS_OF_OUTCOME:
                self._receipt = None
        return self._receipt
