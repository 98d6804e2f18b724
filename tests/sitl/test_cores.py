import os

import pytest

from fanetd.errors import UserError
from fanetd_sitl.cores import map_on_cores


def test_each_result_comes_with_its_place():
    assert dict(map_on_cores(abs, [-3, 4, -5], at_once=2)) == {0: 3, 1: 4, 2: 5}


def test_a_worker_that_dies_ends_the_work_instead_of_hanging_it():
    with pytest.raises(UserError, match="worker process was killed"):
        list(map_on_cores(os._exit, [9]))
