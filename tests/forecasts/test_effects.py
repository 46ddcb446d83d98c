"""Effects with predictors scaled in proportion, and strongly correlated predictors."""

import numpy as np
import pytest
from scipy.stats import spearmanr

from ftree_cli.data import Predictor, Predictors
from ftree_cli.forecasts.correlated import correlated_with, proportional
from ftree_cli.forecasts.effects import dependence
from ftree_cli.store.model_file import load_model

RANDOM = np.random.default_rng(0)
LENGTH = RANDOM.uniform(1000, 3000, 120).round(-2)
WELLS = {
    "length": LENGTH,
    "sand": LENGTH * RANDOM.uniform(2, 3, 120),
    "depth": 9000 + LENGTH + RANDOM.normal(0, 200, 120),
    "rock": RANDOM.normal(0, 1, 120),
}
ROWS = Predictors([""] * 120, tuple(map(Predictor, WELLS)), np.column_stack(list(WELLS.values())))
FITS = {
    "forest": ("fit", "--type", "randomforest", "--trees", 20),
    "blend": ("fit", "--type", "blend", "--trees", 20),
    "rules": ("rules",),
}


@pytest.mark.parametrize("kind", FITS)
def test_scaling_equals_predicting_the_resized_rows(sh, kind):
    sh.write("x.csv", **WELLS, oil=WELLS["sand"] * (1 + 0.1 * WELLS["rock"]))
    sh.ok(*FITS[kind], "x.csv", "--target", "oil", "-o", "model.json")
    learner = load_model(str(sh.folder / "model.json")).learner
    found = dependence(learner, ROWS, [0, 3], 3, 1, scaled=[1])
    for i, j in np.ndindex(3, 3):
        rows = ROWS.values.copy()
        rows[:, 1] *= found.axes[0][i] / LENGTH
        rows[:, [0, 3]] = found.axes[0][i], found.axes[1][j]
        assert found.values[i, j] == pytest.approx(learner.predict(rows, 1).mean(axis=0))


def test_only_strong_rank_correlations_are_found():
    expected = {k: spearmanr(LENGTH, ROWS.values[:, k]).statistic for k in (1, 2)}
    assert correlated_with(ROWS, 0) == pytest.approx(expected)
    assert proportional(ROWS, 0, [1, 2, 3]) == [1]
    assert not correlated_with(ROWS.take(np.arange(5)), 0)


def test_the_command_names_what_it_held_fixed(sh):
    is_known = np.arange(120) > 1
    sh.write(
        "x.csv", **WELLS | {"length": np.where(is_known, LENGTH, np.nan)}, zone=["a", "b"] * 60, oil=LENGTH
    )
    sh.fit("x.csv", "--target", "oil")
    effects = ("effects", "model.json", "-q", "--of")
    assert "use --with sand." in sh.ok(*effects, "length").stderr
    scaled = sh.ok(*effects, "length", "--with", "sand").stderr
    assert "Left out 2 rows" in scaled and "'depth'" in scaled and "sand" not in scaled
    assert "zone is not a number" in sh.refused(*effects, "length", "--with", "zone", status=2)
    assert "other predictors" in sh.refused(*effects, "length", "--with", "length", status=2)
    assert "negative values" in sh.refused(*effects, "rock", "--with", "sand")
