"""Models in each released format, fitted to simulated rows, still open and predict the same."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize("model", sorted(RELEASED.glob("*.json")), ids=lambda path: path.stem)
def test_a_released_model_predicts_what_it_did(sh, model):
    expected = pd.read_csv(model.with_suffix(".csv"), index_col="t").to_numpy().T
    np.testing.assert_allclose(sh.curves("predict", model, RELEASED / "rows.csv"), expected, rtol=1e-12)
    assert len(sh.table("importance", model)) == 4


@pytest.mark.parametrize("name", ["1-tree", "1-forest"])
def test_trees_of_format_1_get_their_errors_and_bands(sh, name):
    assert list(sh.table("score", RELEASED / f"{name}.json")["metric"]) == ["rmse", "mae", "r2", "bias"]
    band = sh.table("predict", RELEASED / f"{name}.json", RELEASED / "rows.csv", "--quantiles", "0.1,0.9")
    assert (band["q0.1"] < band["q0.9"]).all()


def test_rules_of_format_1_say_why_they_have_no_bands(sh):
    arguments = RELEASED / "1-rules.json", RELEASED / "rows.csv", "--quantiles", "0.1"
    assert "Fit it again" in sh.refused("predict", *arguments)


def test_an_edit_to_format_1_is_still_refused(sh):
    (sh.folder / "m.json").write_text(
        (RELEASED / "1-tree.json").read_text().replace('"cp":0.005', '"cp":0.006')
    )
    assert "changed after it was saved" in sh.refused("show", "m.json")
