"""`fit`, run as a user would."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ORACLE = Path(__file__).parent.parent / "trees" / "oracle"
STEP = np.repeat([0, 1], 30)
CURVES = np.outer(10 + 10 * STEP, [3.0, 2.0, 1.0])
FOREST = ["--type", "randomforest", "--trees", 30]


@pytest.fixture
def noisy(sh):
    rng = np.random.default_rng(0)
    sh.write("x.csv", a=STEP + rng.random(60), b=rng.random(60), zone=rng.choice(list("nsew"), 60))
    sh.write_curves("y.csv", CURVES + rng.normal(size=CURVES.shape))


def walk(node):
    """Each node, with the training rows below it."""
    below = [entry for side in ("left", "right") if side in node for entry in walk(node[side])]
    rows = node.get("indices") or [row for child, _ in below for row in child.get("indices", [])]
    return [(node, rows), *below]


@pytest.mark.parametrize("case", ["wells", "categorical"])
@pytest.mark.parametrize("cost", ["l2square", "l2norm", "sse", "mahalanobis", "rdist", "wss"])
def test_the_trees_of_r_ftree(sh, case, cost):
    model = sh.fit(ORACLE / case / "predictors.csv", ORACLE / case / "curves.csv", "--cost", cost)
    ids = np.array(model["training"]["ids"])
    found = {frozenset(ids[rows]): node["cost"] for node, rows in walk(model["trees"][0])}
    expected = pd.read_csv(ORACLE / case / "expected.csv").query("cost == @cost")
    assert found == pytest.approx(
        {frozenset(r.members.split("|")): r.node_cost for r in expected.itertuples()}
    )


@pytest.mark.parametrize(
    "x",
    [
        1e-9 * (1 + STEP),
        np.where(STEP, np.nextafter(1.0, 2.0), 1.0),
        np.where(STEP, "2024-05-01 10:00:01", "2024-05-01 10:00:00"),
        np.where(STEP, np.nan, np.arange(60.0)),
        np.where(STEP, None, np.tile(["a", "b"], 30)),
        STEP == 1,
    ],
    ids=["tiny", "adjacent", "timestamps", "missing number", "missing category", "boolean"],
)
def test_training_rows_reach_their_own_leaf(sh, x):
    sh.write("x.csv", x=x)
    sh.write_curves("y.csv", CURVES)
    sh.fit("x.csv", "y.csv")
    np.testing.assert_allclose(sh.curves("predict", "model.json", "x.csv"), CURVES)
    assert sh.table("show", "model.json")["rule"][1:].str.contains("x ").all()


def test_ordered_levels_split_only_in_their_order(sh):
    sh.write("x.csv", grade=np.repeat(["low", "high", "mid"], 20))
    sh.write_curves("y.csv", np.repeat([[0.0, 0], [1, 1], [9, 9]], 20, axis=0))
    assert sh.fit("x.csv", "y.csv")["trees"][0]["left_categories"] == ["mid"]
    assert sh.fit("x.csv", "y.csv", "--ordered", "grade=low,mid,high")["trees"][0]["left_categories"] == [
        "low"
    ]


def test_options_of_the_cost(sh, noisy):
    y = pd.read_csv(sh.folder / "y.csv", index_col=0).to_numpy().T
    squares = ((y - y.mean(axis=0)) ** 2).sum(axis=0)
    np.savetxt(sh.folder / "inverse.csv", np.diag([1.0, 2, 3]), delimiter=",")
    (sh.folder / "mine.py").write_text("def width(curves):\n    return curves.max() - curves.min()\n")
    sh.ok("distmat", "y.csv", "--metric", "manhattan", "-o", "d.csv")
    manhattan = np.abs(y[:, None] - y).sum()
    for options, expected in [
        (["--arg-step", 4], squares @ [2, 4, 2]),
        (["--cost", "mahalanobis", "--sigma-inv", "inverse.csv"], squares @ [1, 2, 3]),
        (["--cost", "wss", "--distance", "manhattan"], manhattan),
        (["--cost", "wss", "--distance", "d.csv"], manhattan),
        (["--cost", "mine.py:width"], np.ptp(y)),
    ]:
        model = sh.fit("x.csv", "y.csv", *options)
        assert model["trees"][0]["cost"] == pytest.approx(expected)
        assert not any(name in json.dumps(model) for name in ("mine", ".csv"))


def test_a_failing_custom_cost_is_reported(sh, noisy):
    (sh.folder / "mine.py").write_text("def fails(curves):\n    return 1 / 0\n")
    assert "ZeroDivision" in sh.refused("fit", "x.csv", "y.csv", "--cost", "mine.py:fails", "-o", "m.json")
    assert "no function" in sh.refused("fit", "x.csv", "y.csv", "--cost", "mine.py:absent", "-o", "m.json")


@pytest.mark.parametrize(
    "options",
    [["--cost", "gini"], ["--trees", 5], ["--cp", "-1"], ["--distance", "dtw"], [*FOREST, "--cp", "auto"]],
)
def test_options_that_make_no_sense_are_refused(sh, options):
    assert options[-2] in sh.refused("fit", "x.csv", "y.csv", "-o", "m.json", *options, status=2)


@pytest.mark.parametrize("cost", ["sse", "rdist"])
def test_the_bytes_depend_on_the_seed_and_not_on_the_threads(sh, noisy, cost):
    fit = ["fit", "x.csv", "y.csv", *FOREST, "--cost", cost, "-o", "-"]
    first = sh.ok(*fit, "--jobs", 1)
    assert sh.ok(*fit, "--jobs", 3).stdout == first.stdout != sh.ok(*fit, "--seed", 2).stdout
    assert "Pilot forests chose" in first.stderr and "Held-out rows" in first.stderr


@pytest.mark.parametrize("options", [FOREST, []])
def test_out_of_bag_predictions_are_worse_than_fitted_ones(sh, noisy, options):
    sh.fit("x.csv", "y.csv", *options, "--min-split", 2, "--cp", 0, "--oob", "oob.csv")
    y, oob = (pd.read_csv(sh.folder / name, index_col=0).to_numpy().T for name in ("y.csv", "oob.csv"))
    assert 2 * np.std(y - sh.curves("predict", "model.json", "x.csv")) < np.std(y - oob) < 0.5 * y.std()


@pytest.mark.parametrize("options", [[], ["--cp", "auto"], FOREST, [*FOREST, "--cost", "mahalanobis"]])
@pytest.mark.parametrize("rows", [1, 2])
def test_one_or_two_rows_give_their_mean(sh, rows, options):
    sh.write("x.csv", a=[1.5, 1.5][:rows])
    sh.write_curves("y.csv", CURVES[:rows])
    sh.fit("x.csv", "y.csv", *options)
    np.testing.assert_allclose(sh.curves("predict", "model.json", "x.csv"), CURVES[:rows])


@pytest.mark.skipif(not shutil.which("jq"), reason="needs jq")
def test_the_deepest_tree_passes_through_jq(sh):
    sh.write("x.csv", x=np.arange(300))
    sh.write_curves("y.csv", np.outer(3.0 ** np.arange(300), [1, 1]))
    sh.fit("x.csv", "y.csv", "--cp", 0, "--min-split", 2)
    text = subprocess.run(
        ["jq", "-S", ".", "model.json"], cwd=sh.folder, capture_output=True, text=True
    ).stdout
    assert max(map(len, sh.ok("show", "-", "--leaves", stdin=text).stdout.split())) > 100
