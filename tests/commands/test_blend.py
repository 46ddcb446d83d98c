"""`fit --type blend`, and every command on its model."""

import json

import numpy as np
import pytest

BLEND = ("--type", "blend", "--trees", 60)
SHAPE = np.array([3.0, 2.0, 1.0])


def level(x):
    return 5 + 4 * x[:, 0] + np.sin(5 * x[:, 1])


@pytest.fixture(autouse=True)
def smooth(sh):
    for name, seed in (("x", 0), ("new", 1)):
        x = np.random.default_rng(seed).random((120, 3))
        sh.write(f"{name}.csv", a=x[:, 0], b=x[:, 1], noise=x[:, 2])
        sh.write_curves(f"{name}_y.csv", np.outer(level(x), SHAPE))


def rmse(sh):
    return sh.table("score", "model.json", "new.csv", "new_y.csv").set_index("metric")["value"]["rmse"]


def test_a_blend_is_far_better_than_its_forest_on_a_smooth_problem(sh):
    forest = sh.fit("x.csv", "x_y.csv", "--type", "randomforest", "--trees", 60)
    forest_rmse = rmse(sh)
    summary = sh.ok("fit", "x.csv", "x_y.csv", *BLEND, "-o", "model.json").stderr
    model = json.loads((sh.folder / "model.json").read_text())
    assert rmse(sh) < 0.2 * forest_rmse and "process rmse" in summary
    assert model["trees"] == forest["trees"] and model["process_shares"]["held-out"][0] > 0.9


def test_a_blend_serves_every_command(sh):
    sh.fit("x.csv", "x_y.csv", *BLEND, "--oob", "oob.csv")
    assert list(sh.table("importance", "model.json")["predictor"]) == ["a", "b", "noise"]
    assert len(sh.table("importance", "model.json", "--by-time")) == 9
    effect = sh.table("effects", "model.json", "--of", "a").query("t == 2")
    assert np.polyfit(effect["a"], effect["value"], 1)[0] == pytest.approx(4, rel=0.05)
    assert sh.table("effects", "model.json", "--interactions").query("other != other")["h"].max() < 0.1
    reasons = sh.table("predict", "model.json", "x.csv", "--explain", "--neighbours", 3).query("rank == 1")
    assert (reasons["id"] == reasons["neighbour"]).mean() > 0.5
    assert sh.table("show", "model.json", "--tree", 60)["n"][0] == 120
    assert "--per-tree" in sh.refused("predict", "model.json", "x.csv", "--per-tree", status=2)


def test_a_blend_follows_a_trend_but_not_below_zero(sh):
    sh.fit("x.csv", "x_y.csv", *BLEND)
    sh.write("far.csv", a=[1.3, -9], b=0.5, noise=0.5)
    beyond, below = sh.curves("predict", "model.json", "far.csv")
    np.testing.assert_allclose(beyond, level(np.array([[1.3, 0.5]])) * SHAPE, rtol=0.04)
    assert below.min() >= 0


def test_the_bytes_do_not_depend_on_the_threads(sh):
    arguments = "fit", "x.csv", "x_y.csv", *BLEND, "--date", "noise", "-o", "-"
    assert sh.ok(*arguments, "--jobs", 1).stdout == sh.ok(*arguments, "--jobs", 2).stdout


def test_classes_are_sent_elsewhere(sh):
    sh.write("c.csv", x=range(40), y=["a", "b"] * 20)
    assert "randomforest" in sh.refused("fit", "c.csv", "--target", "y", *BLEND, "-o", "m.json", status=2)
