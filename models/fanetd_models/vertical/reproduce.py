"""`fanetd reproduce vertical`. It lives here because the paper's last experiment trains."""

from importlib.util import find_spec

from fanetd_sitl.reproduce.study import Study
from fanetd_sitl.reproduce.vertical import claims, flights, sweeps


def reproduce(study: Study) -> None:
    size = sweeps.FULL if study.full else sweeps.REDUCED
    claims.judge(study, size, sweeps.sweep(study, size))
    flights.fly(study, flights.FULL if study.full else flights.REDUCED)
    if not all(map(find_spec, ["gymnasium", "onnx", "torch"])):
        study.claim("How fast DQN learns", "needs the `train` extra", "untested")
        return
    from fanetd_models.vertical import convergence

    convergence.compare_rates(study, convergence.FULL if study.full else convergence.REDUCED)
