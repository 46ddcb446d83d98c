"""Text is cut into the cells that Python's csv module finds."""

import csv
import io

import numpy as np
import pytest

from ftree_cli.tables import records
from ftree_cli.tables.reader import read_table

PIECES = ["a", "é", "1", ",", ";", '"', '""', "\n", "x y"]


@pytest.mark.parametrize("block", [16, 200, 1 << 22])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_any_cells_survive_in_blocks_of_any_size(save, monkeypatch, delimiter, quoting, block):
    monkeypatch.setattr(records, "BLOCK_CHARACTERS", block)
    rng = np.random.default_rng(block)
    rows = [
        [f"w{row}", *("".join(rng.choice(PIECES, rng.integers(5))).strip() for _ in range(2)), "z"]
        for row in range(80)
    ]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=delimiter, quoting=quoting, lineterminator="\n")
    writer.writerow(["identifier", "first", "second", "last"])
    lines = []
    for row in rows:
        lines.append(text.getvalue().count("\n") + 1)
        writer.writerow(row)
    table = read_table(save("x.csv", text.getvalue()), jobs=2)
    assert [table.column(index).texts.to_pylist() for index in range(4)] == np.transpose(rows).tolist()
    assert table.lines.tolist() == lines


def test_inches_and_spaces_before_quotes(save):
    table = read_table(save("x.csv", 'id,casing,note\na,5.5" pipe, "x, y"\nb,7",  "z"\nc,4" or 5",w\n'))
    assert table.column(1).texts.to_pylist() == ['5.5" pipe', '7"', '4" or 5"']
    assert table.column(2).texts.to_pylist() == ["x, y", "z", "w"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_rows_longer_than_a_block_give_exact_floats(save, monkeypatch, jobs):
    monkeypatch.setattr(records, "BLOCK_CHARACTERS", 1000)
    rng = np.random.default_rng(0)
    values = rng.normal(size=(9, 300)) * 10.0 ** rng.integers(-300, 300, (9, 300))
    lines = [[f"w{index}" for index in range(300)], *(map(repr, row) for row in values.tolist())]
    table = read_table(save("y.csv", "\n".join(map(",".join, lines))), jobs)
    np.testing.assert_array_equal(table.numbers(range(300)), values.T)
