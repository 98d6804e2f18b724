"""`fanetd reproduce vertical`. It lives here because the paper's last experiment trains."""

from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.reproduce.vertical import claims, flights, sweeps


def reproduce(study: Study) -> None:
    size = sweeps.FULL if study.full else sweeps.REDUCED
    claims.judge(study, size, sweeps.sweep(study, size))
    flights.fly(study, flights.FULL if study.full else flights.REDUCED)
    if not study.can_train("How fast DQN learns"):
        return
    from fanetd_models.vertical import convergence

    convergence.compare_rates(study, convergence.FULL if study.full else convergence.REDUCED)
