import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
LEVELS = np.array([2, 0, 4, 1, 3])
CURVES = LEVELS[:, None] * np.array([1.0, 2, 3, 4])


def test_curves_and_their_matrix_give_the_same_order_and_can_be_drawn(sh):
    sh.write_curves("y.csv", CURVES)
    sh.ok("distmat", "y.csv", "-o", "d.csv")
    for source in (["y.csv"], ["--distance", "d.csv"]):
        table = sh.table("reorder", *source, "--plot", "order.svg")
        assert table.to_dict("list") == {"id": ["w0", "w1", "w2", "w3", "w4"], "order": list(LEVELS + 1)}
        assert "Dendrogram" in (sh.folder / "order.svg").read_text()


def test_a_single_curve_comes_first(sh):
    sh.write_curves("y.csv", CURVES[:1])
    assert sh.ok("reorder", "y.csv", "--plot", "order.png").stdout == "id,order\nw0,1\n"


def test_the_column_is_appended_by_id(sh):
    sh.write_curves("y.csv", CURVES)
    (sh.folder / "x.csv").write_text("code,well\n007,w4\n008,w0\n009,w1\n010,w2\n011,w3\n")
    text = sh.ok("reorder", "y.csv", "--append", "x.csv", "--id", "well", "--name", "shape").stdout
    assert text == "code,well,shape\n007,w4,4\n008,w0,3\n009,w1,1\n010,w2,5\n011,w3,2\n"


def test_new_curves_are_matched_by_t(sh):
    sh.write_curves("y.csv", CURVES)
    sh.write_curves("new.csv", [[2.5, 5, 99], [8, 16, 99]], t=[1, 3, 7])
    done = sh.ok("reorder", "y.csv", "--place", "new.csv", "-q", "-o", "placed.csv")
    np.testing.assert_allclose(pd.read_csv(sh.folder / "placed.csv")["order"], [2.25, 5], atol=1e-3)
    assert "Notice" in done.stderr
    sh.write_curves("later.csv", [[1, 2]], t=[10, 11])
    assert "later" in sh.refused("reorder", "y.csv", "--place", "later.csv")


def test_several_responses_are_placed_together(sh):
    oil, gas = np.random.default_rng(0).normal(size=(2, 15, 6))
    for name, curves in {"oil": oil, "gas": gas, "new_oil": oil[:4], "new_gas": gas[:4]}.items():
        sh.write_curves(f"{name}.csv", curves)
    reorder = ["reorder", "oil.csv", "gas.csv", "--metric", "frechet"]
    placed = sh.table(*reorder, "--place", "new_oil.csv", "--place", "new_gas.csv")
    assert list(placed["order"]) == list(sh.table(*reorder)["order"][:4])
    assert "once for each" in sh.refused(*reorder, "--place", "new_oil.csv", status=2)


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "y.csv --distance d.csv",
        "--distance d.csv --place new.csv",
        "--distance d.csv --metric dtw",
        "y.csv --name id",
        "y.csv --id well",
    ],
)
def test_options_that_do_not_go_together(sh, arguments):
    assert "--" in sh.refused("reorder", *arguments.split(), status=2)


def test_the_documented_makefile_forecasts_new_wells(sh):
    makefile = re.search(r"```make\n(.*?)```", (ROOT / "docs/distances.md").read_text("utf-8"), re.S)[1]
    (sh.folder / "Makefile").write_text(makefile.replace("ftree ", shlex.join(sh.command) + " "))
    rng = np.random.default_rng(0)
    wells = pd.DataFrame({"depth": rng.random(180)}, pd.Index([f"w{row}" for row in range(180)], name="id"))
    t = pd.Index(range(1, 13), name="t")
    gas = pd.DataFrame(np.outer(1 / t, rng.uniform(1, 9, 180)), t, wells.index)
    oil = np.sqrt(gas) + rng.normal(0, 0.02, gas.shape)
    known, new = wells.index[:140], wells.index[140:]
    tables = {"wells": wells.loc[known], "oil": oil[known], "gas": gas[known]}
    for name, table in {**tables, "new_wells": wells.loc[new], "new_gas": gas[new]}.items():
        table.to_csv(sh.folder / f"{name}.csv")
    subprocess.run(["make"], cwd=sh.folder, check=True, capture_output=True)
    forecast = pd.read_csv(sh.folder / "forecast.csv", index_col=0)
    assert list(forecast.columns) == list(new)
    error_of_mean = oil[new].sub(oil[known].mean(axis=1), axis=0).pow(2).sum().sum()
    assert (forecast - oil[new]).pow(2).sum().sum() < 0.1 * error_of_mean


@pytest.mark.parametrize("metric", ["euclidean", "dtw"])
def test_irregular_visits_are_ordered_drawn_and_placed(sh, metric):
    rng = np.random.default_rng(0)
    child = np.repeat(rng.permutation(30), 6)
    age = np.tile(np.arange(6), 30) + rng.uniform(0, 0.9, 180)
    visits = pd.DataFrame({"id": [f"c{each}" for each in child], "age": age, "y": 10 * child + age})
    visits.to_csv(sh.folder / "y.csv", index=False)
    visits[:18].to_csv(sh.folder / "new.csv", index=False)
    reorder = ["reorder", "y.csv", "--long", "id,age,y", "--metric", metric]
    assert "completed" in sh.ok(*reorder, "--plot", "order.png", "-o", "order.csv").stderr
    order = pd.read_csv(sh.folder / "order.csv")["order"]
    assert abs(np.corrcoef(order, child[::6])[0, 1]) > 0.99
    assert list(sh.table(*reorder, "--place", "new.csv")["order"]) == list(order[:3])
