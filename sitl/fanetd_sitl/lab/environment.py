"""What those who start a lab and those who attach to one must agree on."""

import os

from fanetd_sitl.lab.peers import search_path

INSIDE_MODULE = "fanetd_sitl.lab.inside"


def lab_environment() -> dict[str, str]:
    return os.environ | {"PATH": search_path(), "OPENBLAS_NUM_THREADS": "1"}
