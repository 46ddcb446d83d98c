"""A saved model keeps its axis for the commands that read curves later."""

import numpy as np
import pytest

LONG = ("--long", "id,date,oil")
CURVES = np.outer(np.repeat([600.0, 1200], 20), 1 / (1 + np.arange(12)))


@pytest.fixture
def field(sh):
    starts = np.datetime64("2020-01") + np.arange(40) % 5
    sh.write("x.csv", size=CURVES[:, 0], began=starts.astype(str))
    for name, ages in {"oil.csv": range(12), "oil_recent.csv": range(6, 12)}.items():
        lines = [
            f"w{row},{starts[row] + np.timedelta64(age, 'M')},{CURVES[row, age]}"
            for row in range(40)
            for age in ages
        ]
        (sh.folder / name).write_text("\n".join(["id,date,oil", *lines]))


def test_trees_remember_their_unit_and_starts(sh, field):
    sh.fit("x.csv", "oil.csv", *LONG)
    assert sh.table("score", "model.json", "x.csv", "oil_recent.csv", *LONG)["value"][0] < 1e-6
    total = ("predict", "model.json", "x.csv", "--cumulative")
    assert "--per step" in sh.refused(*total, status=2)
    found = sh.curves(*total, "--per", "step", "--plot", "p.svg", "--actual", "oil_recent.csv", *LONG)
    np.testing.assert_allclose(found, CURVES.cumsum(axis=1))
    assert "age (months)" in (sh.folder / "p.svg").read_text()


def test_rules_remember_the_start_column_and_no_id(sh, field):
    sh.ok("rules", "x.csv", "oil.csv", *LONG, "--start", "began", "-o", "model.json")
    assert '"w7"' not in (sh.folder / "model.json").read_text()
    assert sh.table("score", "model.json", "x.csv", "oil_recent.csv", *LONG)["value"][0] < 5


def test_placed_curves_keep_their_age(sh, field):
    order = sh.table("reorder", "oil.csv", *LONG)["order"]
    placed = sh.table("reorder", "oil.csv", *LONG, "--place", "oil_recent.csv")["order"]
    assert list(placed > order.mean()) == list(order > order.mean())
