"""A default ensemble has as many trees as lower its error."""

import numpy as np
import pytest

from ftree_cli.trees.sizing import FEWEST_TREES, NEGLIGIBLE_SHARE
from tests.reference import dataset, fit

FOREST = {"type": "randomforest", "mtry": 1, "min_bucket": 8}


def simulated(rows, noise, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, 3))
    return x, np.c_[x[:, 0] * x[:, 1], x[:, 2]] + noise * rng.normal(size=(rows, 2))


def test_a_small_table_and_a_precise_one_get_every_tree():
    assert fit(dataset(*simulated(300, 1.0)), **FOREST).forest.size == 500
    assert fit(dataset(*simulated(5000, 0.0)), **FOREST).forest.size == 500


@pytest.mark.parametrize(("noise", "most"), [(1.0, FEWEST_TREES), (0.06, 490)])
def test_the_trees_that_a_noisy_table_goes_without_would_not_help(noise, most):
    data, (x, y) = dataset(*simulated(5000, noise)), simulated(20_000, noise, seed=1)
    default, full = fit(data, **FOREST), fit(data, trees=500, **FOREST)
    assert default.forest.size <= most
    errors = [np.square(each.predict(x, 1) - y).mean() for each in (default, full)]
    assert errors[0] < (1 + 2 * NEGLIGIBLE_SHARE) * errors[1]


def test_the_trees_are_those_that_asking_for_as_many_gives_on_any_number_of_threads():
    data = dataset(*simulated(5000, 0.05))
    default = fit(data, jobs=3, **FOREST).forest
    assert FEWEST_TREES < default.size == fit(data, jobs=1, **FOREST).forest.size
    assert default.nodes.tobytes() == fit(data, trees=default.size, **FOREST).forest.nodes.tobytes()
