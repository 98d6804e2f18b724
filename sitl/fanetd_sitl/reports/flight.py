"""The report of one flight: its scores, a replay, and delivery against the bound."""

from pathlib import Path

import msgspec

from fanetd_sitl.reports.pages import write_page
from fanetd_sitl.reports.scores import score_rows
from fanetd_sitl.scoring.replay import Recording
from fanetd_sitl.scoring.result import Result


def write_flight_report(path: Path, result: Result, recording: Recording) -> None:
    flight = msgspec.to_builtins(recording)
    write_page(path, "flight.html", result=result, scores=score_rows(result), flight=flight)
