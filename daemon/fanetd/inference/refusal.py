"""Why a model may not fly. docs/models.md lists the reasons."""

from fanetd.errors import UserError

MAX_MODEL_BYTES = 4 << 20
TOO_LARGE = f"it is larger than the limit of {MAX_MODEL_BYTES:,} bytes"


class Refused(UserError):
    def __init__(self, reason: str, detail: str, what: object = "the model") -> None:
        super().__init__(reason, detail, what)
        self.reason, self.detail, self._what = reason, detail, what

    def __str__(self) -> str:
        return f"{self._what} is refused ({self.reason}): {self.detail}"

    def naming(self, what: object) -> "Refused":
        return Refused(self.reason, self.detail, what)


def check_size(size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise Refused("oversized", TOO_LARGE)
