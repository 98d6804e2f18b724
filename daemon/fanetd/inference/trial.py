"""Tries a model in a child process, so that a hang or a crash cannot take the router with it.

The child reads the kind and the model, says when onnxruntime has been imported, and then prints
its verdict.
"""

import asyncio
import os
import resource
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from pathlib import Path

import msgspec

from fanetd.core.model import ModelKind
from fanetd.inference.admission import admit
from fanetd.inference.refusal import Refused

MOST_CPU_S, MOST_WALL_S = 20, 60
MOST_EXTRA_MEMORY = 256 << 20
_HAS_RUNTIME = b"onnxruntime runs\n"
_VERDICT = b"verdict "


async def try_in_child(content: bytes, kind: ModelKind) -> None:
    """Raises Refused unless the model is fit to be loaded into this process."""
    try:
        output, code = await _run_child(msgspec.msgpack.encode((kind, content)))
    except TimeoutError:
        raise Refused("slow", f"its trial did not end in {MOST_WALL_S} s") from None
    except OSError as error:
        raise Refused("no-runtime", f"its trial cannot be started: {error.strerror}") from None
    ending = signal.strsignal(-code) if code < 0 else f"exit status {code}"
    if _HAS_RUNTIME not in output:
        raise Refused("no-runtime", f"onnxruntime cannot be imported here ({ending})")
    if code == -signal.SIGXCPU:
        raise Refused("slow", f"its trial took more than {MOST_CPU_S} s of CPU")
    if code or _VERDICT not in output:
        raise Refused("crashed", f"it crashes onnxruntime ({ending})")
    if refusal := msgspec.json.decode(output.partition(_VERDICT)[2].splitlines()[0]):
        raise Refused(*refusal)


async def _run_child(job: bytes) -> tuple[bytes, int]:
    child = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__),
        stdin=PIPE,
        stdout=PIPE,
        stderr=DEVNULL,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    try:
        async with asyncio.timeout(MOST_WALL_S):
            output, _ = await child.communicate(job)
    finally:
        with suppress(ProcessLookupError):
            child.kill()
        code = await child.wait()
    return output, code


def _limit(which: int, amount: int) -> None:
    with suppress(ValueError, OSError):  # a tighter limit is in force already
        resource.setrlimit(which, (amount, resource.getrlimit(which)[1]))


def _be_the_child() -> None:
    signal.alarm(MOST_WALL_S + 1)  # in case the parent has been killed
    _limit(resource.RLIMIT_CORE, 0)
    _limit(resource.RLIMIT_CPU, MOST_CPU_S)
    with suppress(OSError):  # if memory runs out, this is the process to kill
        Path("/proc/self/oom_score_adj").write_text("1000")
    kind, content = msgspec.msgpack.decode(sys.stdin.buffer.read(), type=tuple[ModelKind, bytes])
    import onnxruntime  # noqa: F401

    os.write(1, _HAS_RUNTIME)
    data_pages = int(Path("/proc/self/statm").read_text().split()[5])
    _limit(resource.RLIMIT_DATA, data_pages * resource.getpagesize() + MOST_EXTRA_MEMORY)
    try:
        admit(content, kind)
        verdict = None
    except Refused as refusal:
        verdict = refusal.reason, refusal.detail
    os.write(1, _VERDICT + msgspec.json.encode(verdict) + b"\n")


if __name__ == "__main__":
    _be_the_child()
