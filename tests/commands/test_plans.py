"""`predict` and `score` with histories, tails and totals, as users call them."""

import numpy as np
import pandas as pd
import pytest

RANDOM = np.random.default_rng(0)
X = RANDOM.random(60)
OIL = np.outer(100 + 50 * X + RANDOM.normal(0, 10, 60), 1 / (1 + 0.2 * np.arange(8)))
NEW = ("model.json", "x.csv")


@pytest.fixture
def fitted(sh):
    sh.write("x.csv", x=X, zone=["a", "b", "c"] * 20, online=["2030-01-15", "2030-03-02"] * 30)
    sh.write_curves("oil.csv", OIL)
    sh.write_curves("gas.csv", 3 * OIL)
    sh.fit("x.csv", "oil.csv", "gas.csv", "--keep", "x", "--step", "month")
    return sh


def test_history_files_may_have_different_ids(fitted):
    (fitted.folder / "seen").mkdir()
    (fitted.folder / "seen/oil.csv").write_text("t,w1\n0,150\n1,120\n")
    (fitted.folder / "seen/gas.csv").write_text("t,w2\n0,400\n")
    found = fitted.table("predict", *NEW, "--history", "seen/oil.csv", "--history", "seen/gas.csv")
    seen = found[found["source"] == "observed"].drop(columns="source")
    assert seen.to_numpy().tolist() == [["w1", "oil", 0, 150], ["w1", "oil", 1, 120], ["w2", "gas", 0, 400]]


def test_calendar_totals_are_the_rows_shifted_and_added(fitted):
    options = *NEW, "--response", "oil", "--horizon", 12, "--layout", "long"
    rows = fitted.table("predict", *options)
    rows["t"] += np.repeat([0, 2] * 30, 13)
    expected = (
        rows[rows["t"] <= 12]
        .groupby([np.repeat(["a", "b", "c"] * 20, 13)[rows["t"] <= 12], "t"])["mean"]
        .sum()
    )
    found = fitted.table("predict", *options, "--total", "calendar", "--start", "online", "--by", "zone")
    np.testing.assert_allclose(found["mean"], expected)
    assert list(found["t"][:13]) == list(pd.date_range("2030-01", periods=13, freq="MS").astype(str))
    assert "--start" in fitted.refused("predict", *options, "--total", "calendar", status=2)


def test_a_look_back_scores_what_predict_gives(fitted):
    fitted.write_curves("oil.csv", OIL[:, :3])
    options = "--cumulative", "--per", "step"
    errors = fitted.curves(
        "predict", *NEW, "--history", "oil.csv", "--response", "oil", *options
    ) - OIL.cumsum(axis=1)
    fitted.write_curves("oil.csv", OIL)
    for by, expected in {
        "t": errors.mean(axis=0)[3:],
        "zone": errors[:, 3:].reshape(20, 3, 5).mean(axis=(0, 2)),
    }.items():
        found = fitted.table("score", *NEW, "oil.csv", "--known", 3, "--by", by, *options)
        np.testing.assert_allclose(found["value"][found["metric"] == "bias"], expected, atol=1e-6)


def test_a_history_may_reach_into_the_tail(fitted):
    options = *NEW, "--horizon", 20, "--quantiles", "0.1,0.9"
    before = (
        fitted.table("predict", *options).set_index(["id", "response", "t"]).sort_index().loc["w1", "gas"]
    )
    (fitted.folder / "gas.csv").write_text(
        "t,w1\n" + "".join(f"{t},{3 * before['mean'][t]}\n" for t in (9, 10, 11))
    )
    after = fitted.table("predict", *options, "--history", "gas.csv")
    after = after.set_index(["id", "response", "t"]).sort_index().loc["w1", "gas"]
    assert list(after["source"][8:13]) == ["extrapolated", *["observed"] * 3, "extrapolated"]
    np.testing.assert_allclose(after["q0.1"][9:12], 3 * before["mean"][9:12])
    np.testing.assert_allclose(after["mean"][12:], 2.5 * before["mean"][12:], rtol=0.15)
