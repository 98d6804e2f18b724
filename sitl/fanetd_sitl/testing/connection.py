"""Follows a running lab from a thread, so that a busy test never holds it up."""

from collections.abc import Callable
from threading import Condition, Lock, Thread

from fanetd.errors import UserError
from fanetd_sitl.lab.launch import RunningLab
from fanetd_sitl.lab.messages import Command, Flying, Landed, Obeyed


class Connection:
    def __init__(self, lab: RunningLab) -> None:
        self.lab_id = lab.pid
        self.progress: Flying | None = None
        self.landed: Landed | None = None
        self._lab = lab
        self._failure: Exception | None = None
        self._obeyed = 0
        self._news = Condition()
        self._one_command = Lock()
        Thread(target=self._follow, daemon=True).start()

    def _follow(self) -> None:
        messages = self._lab.messages()
        while not (self.landed or self._failure):
            try:
                match next(messages):
                    case Flying() as progress:
                        self.progress = progress
                    case Obeyed():
                        self._obeyed += 1
                    case Landed() as landed:
                        self.landed = landed
            except Exception as error:
                self._failure = error
            with self._news:
                self._news.notify_all()

    def wait_for(self, is_met: Callable[[], object]) -> None:
        """Raises if the flight ends first."""
        with self._news:
            self._news.wait_for(lambda: is_met() or self.landed or self._failure)
        if not is_met():
            self.check_flying()

    def check_flying(self) -> None:
        if self._failure:
            raise self._failure
        if self.landed:
            raise UserError("the swarm has landed")

    def command(self, command: Command) -> None:
        with self._one_command:
            before = self._obeyed
            self._lab.send(command)
            self.wait_for(lambda: self._obeyed > before)
