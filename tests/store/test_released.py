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
