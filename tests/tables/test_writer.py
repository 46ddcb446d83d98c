"""What ftree writes reads back the same, here and in other programs."""

import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest

from ftree_cli.datasets.loading import read_curve_sets
from ftree_cli.datasets.matrices import read_distances
from ftree_cli.tables import writer
from ftree_cli.tables.writer import Coded, write_table, write_wide

AWKWARD_IDS = [
    "=1+1",
    "'=1+1",
    "+cmd",
    "@x",
    "-a",
    "-",
    "-5",
    "+1.5",
    "007",
    "NA",
    'a,"b"',
    "c;d",
    "e\tf",
    "é",
    "'g",
]
READERS = {
    "csv": pd.read_csv,
    "CSV.GZ": pd.read_csv,
    "tsv": lambda path: pd.read_csv(path, sep="\t"),
    "parquet": pd.read_parquet,
    "json": lambda path: pd.DataFrame(json.loads(Path(path).read_bytes())),
}


@pytest.mark.parametrize("extension", READERS)
def test_chunks_of_every_kind_of_column(save, monkeypatch, extension):
    monkeypatch.setattr(writer, "BLOCK_CELLS", 8)
    chunk = {
        "id": ["a", 'b,"c"', "é\nf"],
        "name": Coded(np.array([1, 0, 1]), ["oil", "gas"]),
        "t": Coded(np.array([0, 0, 1]), np.array([3, 4])),
        "value": np.array([0.1, np.nan, -1e-9]),
        "rule": [None, "x > 1", None],
        "count": [1, None, 2],
    }
    write_table(iter([chunk, chunk]), f"out.{extension}")
    expected = pd.DataFrame({**chunk, "name": ["gas", "oil", "gas"], "t": [3, 3, 4]})
    expected = pd.concat([expected, expected], ignore_index=True)
    pd.testing.assert_frame_equal(READERS[extension](f"out.{extension}"), expected, check_exact=True)


@pytest.mark.parametrize("extension", ["csv", "tsv.gz", "parquet"])
@pytest.mark.parametrize("cuts", [[], [1, 1, 2, 9]])
def test_curves_read_back_exactly_under_the_same_ids(save, monkeypatch, extension, cuts):
    monkeypatch.setattr(writer, "BLOCK_CELLS", 50)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(11, len(AWKWARD_IDS))) * 10.0 ** rng.integers(-300, 140, len(AWKWARD_IDS))
    values[3, 4] = np.nan
    write_wide("t", np.arange(-5, 6), AWKWARD_IDS, np.split(values, cuts), f"y.{extension}", jobs=2)
    ids, (response,) = read_curve_sets([f"y.{extension}"])
    assert (ids, response.grid.points.tolist()) == (AWKWARD_IDS, list(range(-5, 6)))
    np.testing.assert_array_equal(response.values, values.T)


def test_no_cell_would_run_as_a_formula(save):
    write_wide("id", AWKWARD_IDS, AWKWARD_IDS, 1 - np.eye(len(AWKWARD_IDS)), "d.csv")
    with open("d.csv", encoding="utf-8") as file:
        cells = {cell for row in csv.reader(file) for cell in row}
    assert {cell for cell in cells if cell[0] in "=+-@"} == {"-5", "+1.5"}
    assert read_distances("d.csv")[0] == AWKWARD_IDS


def test_wide_parquet_joins_small_blocks_into_one_row_group(save):
    write_wide("t", np.arange(100), ["a", "b"], iter(np.ones((100, 1, 2))), "y.parquet")
    assert pq.read_metadata("y.parquet").num_row_groups == 1


def test_infinities_and_tables_without_rows(save):
    write_table({"a": np.array([np.inf, np.nan, -np.inf]), "b": np.arange(3)}, "out.txt")
    assert Path("out.txt").read_text() == "a,b\ninf,0\n,1\n-inf,2\n"
    write_table({"a": [], "b": np.empty(0)}, "out.csv", format="json")
    assert json.loads(Path("out.csv").read_text()) == []
