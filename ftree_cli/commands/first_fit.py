"""Shares a first fit's compiling between two CPUs. Numba compiles in one thread, so that takes a process.

The helper, `python -m ftree_cli.commands.first_fit`, takes the grower and what saves the trees. The fit takes
what averages them, and its own cost. They meet in the cache.
"""

import contextlib
import gc

import numpy as np

from ftree_cli import kernel_cache
from ftree_cli.commands.rehearsal import start_module
from ftree_cli.data import Predictor
from ftree_cli.kernels import on_first_compile
from ftree_cli.memory import available_memory
from ftree_cli.trees import averaging, routing
from ftree_cli.trees.averaging import Averager
from ftree_cli.trees.batches import compile_growing
from ftree_cli.trees.node_costs import fill_costs
from ftree_cli.trees.nodes import LEAF, NODE, ROW, Forest, Tree

ROOM_FOR_TWO_COMPILERS = 2**30  # bytes
AVERAGING_MODULES = (averaging.__name__, routing.__name__)


def compile_alongside() -> None:
    """Start the helper if a kernel turns out to be missing."""

    def share_the_work(module: str) -> None:
        if kernel_cache.writable_folder() and available_memory() > ROOM_FOR_TWO_COMPILERS:
            with contextlib.suppress(OSError):  # without the helper the fit compiles all itself
                start_module(__name__)
            if module not in AVERAGING_MODULES:  # or else the fit would wait for its own lock
                Averager(_one_leaf(), np.zeros((1, 1))).predict(np.zeros((1, 1)), 1)

    on_first_compile(share_the_work)


def _help() -> None:
    from ftree_cli.store.tree_writer import nested_trees

    compile_growing()
    fill_costs(_one_leaf(), np.zeros((1, 1)), np.ones(1), 1)
    next(nested_trees(_one_leaf(), [Predictor("x")], None, 1))


def _one_leaf() -> Forest:
    nodes = np.zeros(1, NODE)
    nodes["predictor"], nodes["stop"] = LEAF, 1
    return Forest.of([Tree(nodes, np.empty(0, np.int32), np.zeros(1, ROW))])


if __name__ == "__main__":
    gc.disable()  # the compiler makes many objects, and little garbage
    _help()
