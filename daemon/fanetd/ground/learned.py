"""Keeps what the controllers have learned over a restart of the ground station."""

import logging
from pathlib import Path

from fanetd.core.controllers.desk import Desk
from fanetd.errors import UserError
from fanetd.files import read_text, write_atomically

log = logging.getLogger(__name__)

MAX_BYTES = 16 << 20


class Learned:
    def __init__(self, folder: Path | None, desk: Desk) -> None:
        self.problem: str | None = None
        self._files = {
            folder / f"controller-{name}.json": controller
            for name, controller in desk.by_name.items()
            if folder
        }
        for path, controller in self._files.items():
            try:
                if path.exists():
                    controller.restore(read_text(path, MAX_BYTES).encode())
            except OSError as error:
                raise UserError(f"cannot read {path}: {error.strerror}") from None
            except ValueError as error:
                raise UserError(f"{path}: {error}. Delete it to learn afresh") from None
        self._saved = {path: controller.save() for path, controller in self._files.items()}

    def save(self) -> None:
        problem = None
        for path, controller in self._files.items():
            if (state := controller.save()) and state != self._saved[path]:
                try:
                    write_atomically(path, state)
                    self._saved[path] = state
                except UserError as error:
                    problem = f"what is learned will not outlive a restart: {error}"
        if problem and problem != self.problem:
            log.warning("%s", problem)
        self.problem = problem
