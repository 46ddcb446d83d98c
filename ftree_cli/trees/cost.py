"""What the grower asks of a cost.

Built-in costs are NamedTuples whose methods are kernels, which the grower calls through `COST`. `weights`
gives each training row's weight in this tree: its own weight, times how often it was drawn.
"""

from typing import NamedTuple, Protocol, Self

from numba import types
from numba.types import boolean, float64, int64, uint32, void

from ftree_cli.data import Floats, Ints
from ftree_cli.handles import Interface

# Up to this many levels in a node, every subset of them is tried.
MOST_ENUMERATED_LEVELS = 10
# The precisions of a search, in the order in which they are tried. A cost may be exact at all three.
COARSE, FINE, EXACT = range(3)


class Search(NamedTuple):
    """What the searches of all predictors in one node share."""

    weights: Floats
    min_bucket: int
    precision: int
    tolerance: float  # gains this close are tied, and the first one found stands
    floor: float  # a split that gains less than this is known to lose


class Cost(Protocol):
    def with_own_scratch(self) -> Self:
        """A copy for one thread. It shares the data."""

    def open_node(self, rows: Ints, weights: Floats, precision: int) -> float:
        """Make `rows` the current node and return its cost, or short of EXACT an upper bound on it."""

    def prefix_gains(self, order: Ints, search: Search, gains: Floats) -> tuple[float, float]:
        """Set `gains[k]`, from `min_bucket - 1` on, to the gain of sending `order[: k + 1]` left.

        Return `error` and `omitted`: a true gain is at most `error` lower, and `error + omitted` higher.
        A cut that gains less than `search.floor` may be given any gain below that.
        """

    def is_clear_winner(self, cut: int, search: Search, gains: Floats) -> bool:
        """Whether `cut` surely beats every other cut of the latest scan, despite what that scan omitted."""

    def subset_gains(self, order: Ints, bounds: Ints, weights: Floats, gains: Floats) -> None:
        """Set `gains[mask]` to the exact gain of sending left the levels whose bits are set in `mask`.

        Level l has the rows `order[bounds[l] : bounds[l + 1]]`. The last one always goes right.
        """


ROWS, BOUNDS, FLOATS = uint32[::1], int64[::1], float64[::1]
_SEARCH = types.NamedTuple((FLOATS, int64, int64, float64, float64), Search)
_METHODS = {
    "open_node": float64(ROWS, FLOATS, int64),
    "prefix_gains": types.UniTuple(float64, 2)(ROWS, _SEARCH, FLOATS),
    "is_clear_winner": boolean(int64, _SEARCH, FLOATS),
    "subset_gains": void(ROWS, BOUNDS, FLOATS, FLOATS),
}
COST = Interface("Cost", **_METHODS)


def compiled(cost: Cost, has_categories: bool) -> Cost:
    """A built-in cost, as the compiled grower takes it."""
    names = [name for name in _METHODS if has_categories or name != "subset_gains"]
    return COST.bind(cost, *(getattr(type(cost), name) for name in names))
