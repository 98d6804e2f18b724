"""The experiments of the CA-PARRoT paper. docs/papers/ca-parrot.md explains them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fanetd_sitl.reproduce.ca_parrot.flights import FULL, REDUCED, Size

if TYPE_CHECKING:
    from fanetd_sitl.reproduce.study import Study


def reproduce(study: Study, size: Size | None = None) -> None:
    # Training uses `flights`, and should not wait for the plotting library to load.
    from fanetd_sitl.reproduce.ca_parrot import classifier, crossing, parameters, protocols

    for experiment in (protocols, parameters, classifier, crossing):
        experiment.run(study, size or (FULL if study.full else REDUCED))
