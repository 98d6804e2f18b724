import json
from pathlib import Path
from typing import Any

import click
import msgspec

from fanetd.cli.common import json_option
from fanetd.cli.run import run
from fanetd.doctor.examination import examine
from fanetd.doctor.finding import Finding


# It takes every flag of `run`, so that the same line can be checked and then started.
@click.command(params=list(run.params))
@json_option
def doctor(config: Path | None, as_json: bool, **flags: Any) -> None:
    """Check this machine, and say how to mend what is wrong. Exits with 1 if there is a fault.

    With no flags, it checks the systemd service. It changes nothing.
    """
    checks = examine(config, flags)
    findings = [
        {"check": check, **msgspec.to_builtins(each)} for check in checks for each in checks[check]
    ]
    faults = sum(each["level"] == "fault" for each in findings)
    if as_json:
        click.echo(json.dumps({"ok": not faults, "checked": list(checks), "findings": findings}))
    else:
        click.echo("\n".join(_describe(check, found) for check, found in checks.items()))
        click.echo(f"\nFaults: {faults}" if faults else "\nNo fault found.")
    raise click.exceptions.Exit(1 if faults else 0)


def _describe(check: str, findings: list[Finding]) -> str:
    lines = [
        f"{'FAULT' if each.level == 'fault' else 'note':5}  {check}: {each.problem}\n"
        f"       mend: {each.mend}"
        for each in findings
    ]
    return "\n".join(lines) or f"ok     {check}"
