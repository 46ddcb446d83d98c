"""What the grower asks of a cost.

Built-in costs are NamedTuples whose methods compile into the grower. `weights` gives each training row's
weight in this tree: its own weight, times how often it was drawn.
"""

from typing import Protocol, Self

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, compiled_method

# Up to this many levels in a node, every subset of them is tried.
MOST_ENUMERATED_LEVELS = 10


class Cost(Protocol):
    def with_own_scratch(self) -> Self:
        """A copy for one thread. It shares the data."""

    def open_node(self, rows: Ints, weights: Floats, exact: bool) -> float:
        """Make `rows` the current node and return its cost, or a bound on it when `exact` is off."""

    def prefix_gains(self, order: Ints, weights: Floats, exact: bool, gains: Floats) -> float:
        """Set `gains[k]` to the gain of sending `order[: k + 1]` left. Return a bound on their error."""

    def subset_gains(self, order: Ints, bounds: Ints, weights: Floats, gains: Floats) -> None:
        """Set `gains[mask]` to the exact gain of sending left the groups whose bits are set in `mask`.

        Group g is `order[bounds[g] : bounds[g + 1]]`. The last one always goes right.
        """


for _name in ("open_node", "prefix_gains", "subset_gains"):
    compiled_method(_name, VECTORISED)
