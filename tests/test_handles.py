"""A kernel reads through a handle what it would read from the tuple."""

import gc
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.types import float64, int64

from ftree_cli.handles import Interface, handle
from ftree_cli.trees.vectors import record


class Inner(NamedTuple):
    cube: np.ndarray
    state: np.void


class Outer(NamedTuple):
    count: int
    table: np.ndarray
    scale: float
    inner: Inner
    records: np.ndarray


@numba.njit
def read(outer):
    outer.inner.state["calls"] += 1
    cube = outer.inner.cube
    sizes = outer.table.size, cube.shape, cube.strides, len(outer.records)
    return outer.count, outer.scale, outer.table[-1, 1], cube[1, 2:][0, 3], outer.records[2]["b"], sizes


def example():
    records = np.array([(k, k / 4) for k in range(3)], [("a", np.uint8), ("b", np.float64)])
    inner = Inner(np.arange(24, dtype=np.float32).reshape(2, 3, 4), record(spare=float, calls=np.int64))
    return Outer(-7, np.arange(6, dtype=np.uint32).reshape(3, 2), -0.1, inner, records)


def test_every_kind_of_field_reads_as_in_the_tuple_and_outlives_it():
    passed = handle(example())
    gc.collect()
    assert read(passed) == read(passed) == read.py_func(example())
    assert passed.inner.state["calls"] == 2


def test_tuples_of_one_class_and_different_dtypes_get_different_symbols():
    """Cached kernels come from different processes, so Numba's own numbering does not keep them apart."""
    kinds = [numba.typeof(handle(Inner(np.zeros(1, dtype), record(calls=float)))) for dtype in "dfd"]
    assert kinds[0].mangling_args == kinds[2].mangling_args != kinds[1].mangling_args


def test_an_array_with_gaps_in_memory_is_refused():
    with pytest.raises(AssertionError):
        handle(Inner(np.zeros((4, 4))[:, ::2], record(calls=float)))


class Line(NamedTuple):
    slope: float

    @numba.njit
    def at(self, x):
        return self.slope * x


class Lookup(NamedTuple):
    values: np.ndarray

    @numba.njit
    def at(self, x):
        if x >= len(self.values):
            raise IndexError
        return self.values[x]


FUNCTION = Interface("Function", at=float64(int64))


@numba.njit
def total(function, count):
    result = 0.0
    for x in range(count):
        result += function.at(x)
    return result


def test_a_caller_compiles_once_for_all_implementations():
    line, lookup = FUNCTION.bind(Line(0.5), Line.at), FUNCTION.bind(Lookup(np.array([1, 10, 100])), Lookup.at)
    assert (total(line, 3), total(lookup, 3), total.py_func(lookup, 2)) == (1.5, 111, 11)
    assert len(total.signatures) == 1
    with pytest.raises(IndexError):
        total(lookup, 4)
