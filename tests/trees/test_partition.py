"""The vector partition is stable and touches nothing else, on any processor."""

import os
import subprocess
import sys

import numpy as np

from ftree_cli.trees.lanes import LANES
from ftree_cli.trees.nodes import ROW
from ftree_cli.trees.partition import partition


def test_stretches_of_every_length_are_partitioned_stably():
    rng, rows, start = np.random.default_rng(0), 50, 3
    for stop in range(start + 1, rows + 1):
        lists = np.zeros((2, rows + LANES), ROW)
        lists[:, :rows] = rng.permutation(rows)
        rng.shuffle(lists[1, start:stop])
        is_left, expected = (rng.random(rows) < rng.random()).astype(np.uint8), lists.copy()
        for stretch in expected[:, start:stop]:
            stretch[:] = sorted(stretch, key=lambda row: not is_left[row])
        middle = start + int(is_left[lists[0, start:stop]].sum())
        partition(lists, lists, start, middle, stop, is_left, np.zeros(rows + 2 * LANES, ROW))
        np.testing.assert_array_equal(lists, expected)


def test_a_processor_without_wide_vectors_gives_the_same():
    test = f"{__file__}::{test_stretches_of_every_length_are_partitioned_stably.__name__}"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", test],
        env=os.environ | {"NUMBA_CPU_NAME": "generic"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
