"""`predict` and `score` on tree models."""

import numpy as np
import pandas as pd
import pytest

from ftree_cli.forecasts import forecaster as forecasts
from ftree_cli.reports import forecasts as tables
from tests.fitted import model_of
from tests.reference import mixed_data

STEP = np.repeat([0, 1], 30)
CURVES = np.outer(10 + 10 * STEP, [3.0, 2.0, 1.0])
FOREST = ["--type", "randomforest", "--trees", 20]


@pytest.fixture
def two_responses(sh):
    noise = np.random.default_rng(0).normal(size=CURVES.shape)
    sh.write("x.csv", x=STEP + noise[:, 0] / 100)
    sh.write_curves("oil.csv", CURVES + noise, [0.5, 1, 3])
    sh.write_curves("gas.csv", (CURVES + noise)[:, :2] * 100, ["2024-01-01", "2024-01-11"])
    sh.fit("x.csv", "oil.csv", "gas.csv", *FOREST)


def test_every_layout_holds_the_same_numbers(sh, two_responses):
    long = sh.table("predict", "model.json", "x.csv")
    assert list(long) == ["id", "response", "t", "mean"]
    assert long["t"][:5].tolist() == ["0.5", "1.0", "3.0", "2024-01-01", "2024-01-11"]
    oil = sh.curves("predict", "model.json", "x.csv", "--response", "oil")
    np.testing.assert_array_equal(long["mean"].to_numpy().reshape(60, 5)[:, :3], oil)
    trees = sh.table("predict", "model.json", "x.csv", "--per-tree")
    assert list(trees) == ["id", "response", "tree", "t", "value"] and set(trees["tree"]) == set(range(1, 21))
    np.testing.assert_allclose(
        trees.groupby(["id", "response", "t"], sort=False)["value"].mean(), long["mean"]
    )
    gas = sh.curves("predict", "model.json", "x.csv", "--response", "gas", "--cumulative")
    np.testing.assert_allclose(gas[:, 1], 10 * long["mean"].to_numpy().reshape(60, 5)[:, 3:].mean(axis=1))


def test_score_agrees_with_the_forecasts(sh, two_responses):
    band = sh.table("predict", "model.json", "x.csv", "--response", "oil", "--quantiles", "0.9,0.1")
    actual = pd.read_csv(sh.folder / "oil.csv", index_col=0).to_numpy().T.ravel()
    found = sh.table("score", "model.json", "x.csv", "oil.csv", "--quantiles", "0.1,0.9").set_index("metric")
    assert found["value"]["mae"] == pytest.approx(np.abs(band["mean"] - actual).mean())
    assert found["value"]["coverage"] == ((band["q0.1"] <= actual) & (actual <= band["q0.9"])).mean()


def test_targets_give_numbers_or_classes(sh):
    sh.write("x.csv", x=STEP, y=2.5 * STEP, kind=np.where(STEP, "wet", "dry"))
    sh.fit("x.csv", "--target", "y", "--drop", "kind")
    assert sh.table("predict", "model.json", "x.csv").iloc[-1].to_dict() == {"id": "w59", "prediction": 2.5}
    sh.fit("x.csv", "--target", "kind", "--drop", "y", *FOREST)
    last = sh.table("predict", "model.json", "x.csv").iloc[-1].to_dict()
    assert last == {"id": "w59", "prediction": "wet", "p_dry": 0, "p_wet": 1}
    assert sh.table("score", "model.json", "x.csv")["value"].tolist() == [1, 1, 0, 0.5, 1, 0]
    assert "--quantiles" in sh.refused("predict", "model.json", "x.csv", "--quantiles", "0.1", status=2)


def test_explanations_name_the_leaf_or_the_neighbours(sh):
    sh.write("x.csv", x=STEP)
    sh.write_curves("y.csv", CURVES)
    sh.fit("x.csv", "y.csv")
    assert sh.table("predict", "model.json", "x.csv", "--explain").iloc[0].tolist() == [
        "w0",
        "0l",
        30,
        "x < 0.5",
    ]
    sh.fit("x.csv", "y.csv", *FOREST)
    found = sh.table("predict", "model.json", "x.csv", "--explain", "--neighbours", 99).query("id == 'w0'")
    assert set(found["neighbour"]) == {f"w{row}" for row in range(30)}
    assert found["weight"].sum() == pytest.approx(1)


@pytest.mark.parametrize("long", [False, True])
def test_streaming_in_chunks_changes_no_byte(long, tmp_path, monkeypatch):
    model, new = model_of(mixed_data(0, rows=30)), mixed_data(1, rows=200).predictors

    def written():
        chunks = forecasts.Forecaster(model, 1).chunks(new)
        tables.write_forecasts(chunks, model.schema, new.ids, str(tmp_path / "f.csv"), long=long)
        return (tmp_path / "f.csv").read_bytes()

    whole = written()
    monkeypatch.setattr(forecasts, "CHUNK_CELLS", 100)
    monkeypatch.setattr(tables, "CHUNK_CELLS", 300)
    assert written() == whole
