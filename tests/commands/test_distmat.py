import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

CURVES = np.random.default_rng(0).normal(size=(12, 6))


def test_the_matrix_has_ids_on_both_sides_and_is_silent_under_quiet(sh):
    sh.write_curves("y.csv", CURVES)
    done = sh.ok("distmat", "y.csv", "--metric", "minkowski", "--power", 3, "-q", "-o", "d.parquet")
    matrix = pd.read_parquet(sh.folder / "d.parquet").set_index("id")
    assert done.stderr == done.stdout == ""
    assert list(matrix.index) == list(matrix.columns) == [f"w{row}" for row in range(12)]
    np.testing.assert_allclose(matrix, cdist(CURVES, CURVES, "minkowski", p=3))


def test_files_are_matched_by_id_and_weighted(sh):
    sh.write_curves("oil.csv", CURVES)
    sh.write_curves("gas.csv", CURVES**2)
    pd.read_csv(sh.folder / "gas.csv", index_col=0).iloc[:, ::-1].to_csv(sh.folder / "gas.csv")
    oil, gas = cdist(CURVES, CURVES), cdist(CURVES**2, CURVES**2)
    found = sh.curves("distmat", "oil.csv", "gas.csv", "--weights", "3,1", "--plot", "map.svg")
    np.testing.assert_allclose(found.T, 3 * oil / oil.max() + gas / gas.max())
    assert "compound euclidean distance" in (sh.folder / "map.svg").read_text()
    assert "(oil, gas)" in sh.refused("distmat", "oil.csv", "gas.csv", "--weights", "1,2,3", status=2)


def test_long_curves_are_integrated_over_uneven_t(sh):
    (sh.folder / "y.csv").write_text("well,day,oil\na,0,1\na,1,1\na,9,1\nb,9,3\nb,1,3\nb,0,3\n")
    assert sh.table("distmat", "y.csv", "--long", "well,day,oil", "--metric", "l2")["b"][0] == pytest.approx(
        6
    )


def test_enough_coordinates_reproduce_the_distances(sh):
    sh.write_curves("y.csv", CURVES)
    table = sh.table("distmat", "y.csv", "--mds", 7, "--plot", "map.png").set_index("id")
    assert list(table.columns) == [f"mds{axis}" for axis in range(1, 8)]
    np.testing.assert_allclose(cdist(table, table), cdist(CURVES, CURVES))
    assert (sh.folder / "map.png").read_bytes().startswith(b"\x89PNG")
    assert "more axes than" in sh.refused("distmat", "y.csv", "--mds", 13)


@pytest.mark.parametrize(
    "options",
    [
        "--metric cosine",
        "--power 3",
        "--power 0 --metric minkowski",
        "--window 3",
        "--weights 1,x",
        "--weights 0,0",
        "--weights 2,-1",
        "--weights 1,nan",
    ],
)
def test_bad_options_are_refused_before_reading(sh, options):
    assert options.split()[0] in sh.refused("distmat", "absent.csv", *options.split(), status=2)
