"""A typo among the training outcomes is named, and a long tail is not."""

import numpy as np
import pytest

from ftree_cli.datasets.loading import read_dataset
from ftree_cli.datasets.wild_values import report_wild_values
from tests.reference import dataset


def report(y):
    data = dataset(y, y)
    report_wild_values(data.predictors.ids, data.responses[0])


@pytest.mark.parametrize(("value", "side"), [(99999, "above"), (-999, "below")])
def test_a_wild_value_is_named_with_its_id_and_time(caplog, value, side):
    y = np.random.default_rng(0).uniform(50, 90, (40, 5))
    y[3, 2], y[3, 4], y[7] = value, np.nan, np.nan
    report(y)
    assert f"far {side} all its other values for 'w3': {value} at t = 2." in caplog.text


def test_a_target_is_checked_when_it_is_read(save, caplog):
    save("x.csv", "a,y\n1,500\n" + "".join(f"{row},{row}\n" for row in range(30)))
    read_dataset("x.csv", [], target=["y"])
    assert "for '1': 500." in caplog.text


def test_long_tails_and_rare_events_are_ordinary(caplog):
    report(np.random.default_rng(0).lognormal(0, 2, (1000, 3)))
    report(np.eye(50, 1))
    assert not caplog.text
