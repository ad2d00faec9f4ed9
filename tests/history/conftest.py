from functools import partial

import pytest

from tests.support import gating


@pytest.fixture
def world(world):
    world.get_list()  # CI is now known to read the list.
    return world


@pytest.fixture
def is_excused(world, tmp_path):
    gate = partial(gating.gate, world, tmp_path)
    return lambda *cases, **options: gate(*cases, **options).exit_code == 0
