"""Packing an array loses nothing."""

import base64

import numpy as np
import pytest

from ftree_cli.data import Floats, Ints
from ftree_cli.store.arrays import pack
from ftree_cli.store.fields import read

NOISE = np.random.default_rng(0).normal(size=(300, 7)) * 1000
MEASURED = np.array([[float(f"{value:.3f}") for value in row] for row in NOISE])


@pytest.mark.parametrize(
    ("array", "dtype"),
    [
        (MEASURED, "<i4"),
        (np.where(NOISE > 500, np.nan, MEASURED).T, "<i4"),
        (np.array([2.0**31 - 1, 1 - 2.0**31]), "<i4"),
        (np.empty((0, 3)), "<i4"),
        (NOISE, "<f8"),
        (np.insert(MEASURED, 1, np.pi), "<f8"),  # which a sample does not show
        (np.array([-(2.0**31)]), "<f8"),
        (np.array([2.0**31]), "<f8"),
        (np.array([1e-300, 1.7e308]), "<f8"),
    ],
)
def test_an_array_comes_back_exactly(array, dtype):
    packed = pack(array)
    assert packed["dtype"] == dtype
    np.testing.assert_array_equal(read(Floats, packed), array, strict=True)


def test_the_layout_is_as_documented():
    packed = pack(np.array([[1.25, np.nan], [-3, 0]]))
    assert (packed["shape"], packed["decimals"]) == ([2, 2], 2)
    assert np.frombuffer(base64.b64decode(packed["data"]), "<i4").tolist() == [125, -(2**31), -300, 0]


def test_indices_come_back_as_integers():
    np.testing.assert_array_equal(read(Ints, pack(np.arange(5))), np.arange(5), strict=True)
