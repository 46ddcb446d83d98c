"""A typo among the outcomes is named or refused, and a long tail is not."""

import numpy as np
import pandas as pd
import pytest

from ftree_cli.datasets.loading import read_dataset
from ftree_cli.datasets.wild_values import report_outliers
from ftree_cli.tables.dialect import Dialect
from tests.reference import dataset


def report(y):
    data = dataset(y, y)
    report_outliers(data.predictors.ids, data.responses[0])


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


@pytest.mark.parametrize("code", [999999, -99999])
@pytest.mark.parametrize("layout", ["columns", "rows", "long", "target"])
def test_a_gross_cell_is_refused_unless_it_is_kept_or_emptied(save, refusal, layout, code):
    rates = pd.DataFrame(np.random.default_rng(0).uniform(50, 90, (30, 4))).rename(index="w{}".format)
    rates.iloc[3, 2] = code
    rates = rates.rename_axis(index="id", columns="t")
    frame, options = {
        "columns": (rates.T, {}),
        "rows": (rates, {}),
        "long": (rates.stack().rename("oil"), {"long": "id,t,oil"}),
        "target": (rates.add_prefix("m"), {"target": ["m2"]}),
    }[layout]
    save("y.csv", frame.to_csv())
    files = ("y.csv", []) if layout == "target" else (save("x.csv", rates[0].rename("x").to_csv()), ["y.csv"])

    def read(wild):
        return read_dataset(*files, dialects={"y.csv": Dialect(wild=wild)}, **options).outcomes()

    line = {"columns": 4, "long": 16}.get(layout, 5)
    assert all(word in refusal(read, None) for word in [f"line {line},", str(code), "--wild"])
    kept, emptied = read("keep"), read("missing")
    assert code in kept and sorted(emptied[~np.isnan(emptied)]) == sorted(kept[kept != code])


def test_a_code_is_refused_even_where_it_is_common(save, refusal):
    save("x.csv", "a,y\n" + "".join(f"{row},{999999 if row % 10 == 0 else row}\n" for row in range(100)))
    assert "and 5 more" in refusal(read_dataset, "x.csv", [], target=["y"])


@pytest.mark.parametrize("size", [100, 3000])
def test_skewed_outcomes_are_not_refused(save, size):
    rng = np.random.default_rng(0)
    outcomes = {
        "incomes": rng.lognormal(10, 2, size),
        "claims": (rng.random(size) < 0.3) * rng.pareto(1.2, size) * 1000,
        "counts": rng.negative_binomial(0.1, 0.001, size),
        "doubling": 2.0 ** (np.arange(size) % 300),
    }
    save("x.csv", pd.DataFrame({"x": range(size), **outcomes}).to_csv(index=False))
    data = read_dataset("x.csv", [], target=list(outcomes))
    np.testing.assert_array_equal(data.outcomes().T, list(outcomes.values()))
