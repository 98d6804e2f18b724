"""The ground's side of a model push or rollback.

Each report says how much of the model its node holds, and is answered with the next part. So a
transfer resumes wherever it was cut, and has one part in the air at a time.
"""

from random import Random

from msgspec import Struct

from fanetd.ground.logic import orders
from fanetd.ground.logic.report import ModelReport, Report

PART_BYTES = 3800
BURST_S = 2.0
JOB_LIFE_S = 3600.0


class Job(Struct):
    """One command of the operator's. Its secret and content go once no node needs them."""

    number: int
    model: str
    content: bytes | None
    """None for a rollback."""
    ground_secret: bytes
    bytes_per_s: float
    expires: float


class Errand(Struct):
    """How far a job has come at one node."""

    number: int
    job: Job | None
    """None once it has ended."""
    order: str
    state: str = "waiting for its report"
    refusal: str | None = None
    has_sent: bool = False

    def end(self, state: str, refusal: str | None = None) -> None:
        self.job, self.state, self.refusal = None, state, refusal

    def refuse(self, reason: str, detail: str) -> None:
        self.end(f"refused ({reason}): {detail}", reason)


class Delivery:
    def __init__(self, rng: Random) -> None:
        self.errands: dict[int, Errand] = {}
        self._rng = rng
        self._booked_until = float("-inf")

    def start(
        self,
        to: set[int],
        model: str,
        content: bytes | None,
        ground_secret: bytes,
        bytes_per_s: float,
        now: float,
    ) -> int:
        """Replaces whatever these nodes were last told, and returns the job's number."""
        number = self._rng.getrandbits(32)
        job = Job(number, model, content, ground_secret, bytes_per_s, now + JOB_LIFE_S)
        order = f"{'roll back' if content is None else 'push'} {model}"
        self.errands |= {address: Errand(number, job, order) for address in to}
        return number

    def under_way(self, address: int) -> Job | None:
        return errand.job if (errand := self.errands.get(address)) else None

    def expire(self, now: float) -> None:
        for errand in self.errands.values():
            if errand.job and now > errand.job.expires:
                errand.refuse("expired", f"it was not done in {JOB_LIFE_S / 60:.0f} minutes")

    def hear(self, address: int, report: Report, now: float) -> bytes:
        """The signed order that this node needs, or nothing."""
        self.expire(now)
        if not (job := self.under_way(address)):
            return b""
        errand = self.errands[address]
        if not report.model:
            errand.refuse("runs-no-model", "its protocol and policy use none")
        elif not report.keys:
            errand.refuse("unsigned", "its key file does not hold the ground's public key")
        elif report.model.saw_bad_signature and errand.has_sent:
            errand.refuse("unsigned", "its key file holds another ground's public key")
        elif order := self._next_order(errand, job, report.model, now):
            errand.has_sent = True
            return orders.sign(order, address, report.keys.ticket, job.ground_secret)
        return b""

    def _next_order(
        self, errand: Errand, job: Job, model: ModelReport, now: float
    ) -> orders.Order | None:
        receipt = model.receipt if model.receipt and model.receipt.job == job.number else None
        if receipt and receipt.refusal:
            errand.refuse(*receipt.refusal)
        elif receipt and receipt.is_done:
            errand.end("done" if model.is_saved else "done, but unsaved: a reboot would undo it")
        elif receipt and receipt.is_trying:
            errand.state = "trying the model"
        elif job.content is None:
            return orders.RollBack(job.number, job.model)
        else:
            at, size = receipt.received if receipt else 0, len(job.content)
            errand.state = f"has {at:,} of {size:,} bytes"
            part = job.content[at : at + PART_BYTES]
            if self._may_send(len(part) / job.bytes_per_s, now):
                return orders.ModelPart(job.number, job.model, size, at, part)
        return None

    def _may_send(self, seconds: float, now: float) -> bool:
        """Every part crosses the ground's own first hop, so it is their total that is paced."""
        if self._booked_until > now + BURST_S:
            return False
        self._booked_until = max(self._booked_until, now) + seconds
        return True
