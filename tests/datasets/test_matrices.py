import numpy as np
import pytest

from ftree_cli.datasets import matrices
from ftree_cli.datasets.matrices import read_distances, read_matrix
from ftree_cli.tables.writer import write_wide

DISTANCES = "id,a,b,c\na,0,1,2\nb,1,0,3\nc,2,3,0\n"


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("1,2\n3,4.5\n", None),
        ("1.0e+00 2.0e+00\n3.0e+00 4.5e+00\n", None),
        ("a,b\n1,2\n3,4.5\n", ["a", "b"]),
        ("t,0,1\n0,1,2\n1,3,4.5\n", ["0", "1"]),
        ("id,b,a\na,2,1\nb,4.5,3\n", ["a", "b"]),
        ('"","V1","V2"\n"1",1,2\n"2",3,4.5\n', ["V1", "V2"]),
        (",id,a,b\n0,a,1,2\n1,b,3,4.5\n", ["a", "b"]),
    ],
)
def test_a_matrix_with_or_without_labels(save, text, labels):
    found, matrix = read_matrix(save("m.csv", text))
    assert (found, matrix.tolist()) == (labels, [[1, 2], [3, 4.5]])


@pytest.mark.parametrize("name", ["d.csv", "d.parquet"])
def test_distances_come_in_the_order_of_the_ids(save, monkeypatch, name):
    monkeypatch.setattr(matrices, "TILE", 4)
    points = np.random.default_rng(0).random(10)
    expected, ids = np.abs(points[:, None] - points), [f"w{row}" for row in range(10)]
    write_wide("id", ids, ids, np.tril(expected) * (1 + 1e-9) + np.triu(expected), name)
    found, matrix = read_distances(name, ids[:0:-1])
    assert found == ids[:0:-1] and (matrix == matrix.T).all()
    np.testing.assert_allclose(matrix, expected[:0:-1, :0:-1])


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("c,2,3,0\n", "", ["not square", "2 rows", "3 columns"]),
        ("b,1,0,3", "b,1,0,4", ["row 'b', column 'c' is 4", "mirror is 3"]),
        ("3", "-3", ["'b'", "'c'", "negative"]),
        ("b,1,0", "b,1,1", ["row 'b', column 'b'", "diagonal"]),
        ("b,1,0,3", "b,1,0,", ["row 'b', column 'c' is empty"]),
        ("\nc,", "\nd,", ["line 4", "'d'"]),
        ("c", "d", ["lacks 1 id: 'c'"]),
    ],
)
def test_what_is_no_distance_matrix(save, refusal, old, new, words):
    message = refusal(read_distances, save("d.csv", DISTANCES.replace(old, new)), ["a", "b", "c"])
    assert all(word in message for word in ["d.csv", *words]), message


def test_a_matrix_without_ids_serves_only_rows_without_ids(save, refusal):
    save("d.csv", "0,5\n5,0\n")
    assert "has no ids" in refusal(read_distances, "d.csv", ["a", "b"])
    assert read_distances("d.csv", ["1", "2"])[1].tolist() == [[0, 5], [5, 0]]
