"""Runs the real `fanetd` command."""

import json
import subprocess
import sys
from pathlib import Path

FANETD = [sys.executable, "-m", "fanetd"]
EXAMPLE = Path(__file__).parents[1] / "examples" / "own_routing.py"


def fanetd(*arguments, **options):
    command = [*FANETD, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, **options)


def fanetd_json(*arguments, **options):
    done = fanetd(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def refusal(*arguments, **options):
    """The message of a command that must fail cleanly."""
    done = fanetd(*arguments, **options)
    assert done.returncode and "Traceback" not in done.stderr and not done.stdout, done.stderr
    return done.stderr
