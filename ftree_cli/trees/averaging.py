"""What nodes predict, and the mean of that over a forest.

A model stores no curve per node, so node means are recomputed here from the leaves' members. That is done
for a narrow strip of t at a time, which stays in the cache across all trees.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import kernel
from ftree_cli.threads import blocks, run_all
from ftree_cli.trees.mixing import is_quicker, training_shares
from ftree_cli.trees.node_values import TERM, Strip, add_terms, fill_leaf_values, list_draws, node_values
from ftree_cli.trees.nodes import ROW, Forest, Tree, tree_at
from ftree_cli.trees.routing import IN_BAG, NO_PLACES, find_leaves
from ftree_cli.trees.vectors import STRIP_WIDTH, aligned_zeros
from ftree_cli.trees.weights import or_ones

MOST_ROUTED_AT_ONCE = 3_000_000  # rows, times trees
TREES_PER_TASK = 10  # fixed, so that sums over trees do not depend on the number of threads


class _Lists(NamedTuple):
    """What the passes over all strips share, with a row for each of some trees."""

    terms: NDArray[Any]  # those of `list_draws`, and then those from the leaves to the totals
    orders: Ints  # as `list_draws` gives them
    draw_counts: Ints
    term_counts: Ints

    @classmethod
    def of(cls, trees: int, terms: int, nodes: int) -> Self:
        return cls(
            np.empty((trees, terms), TERM), np.empty((trees, nodes), ROW), *np.empty((2, trees), np.int64)
        )

    def take(self, trees: slice) -> Self:
        return type(self)(*(each[trees] for each in self))


@dataclass(frozen=True)
class Averager:
    """A forest with the values that its leaves average."""

    forest: Forest
    values: Floats
    shrink: float = 0.0
    weights: Floats | None = None  # with a mean of 1, so that `shrink` counts rows
    certainties: NDArray[np.float32] | None = None  # weigh each value, where gaps were filled in

    def predict(self, rows: Floats, jobs: int) -> Floats:
        are_few = self.forest.size > 1 and is_quicker(len(rows), *self.values.shape)
        if not are_few or self.certainties is not None or np.isnan(self.values).any():
            return self._average(rows, jobs)
        leaves = find_leaves(self.forest, slice(0, self.forest.size), rows, jobs)
        weights = or_ones(self.weights, len(self.values))
        return training_shares(self.forest, leaves, weights, self.shrink) @ self.values

    def predict_out_of_bag(self, training_rows: Floats, jobs: int, chosen: Ints | None = None) -> Floats:
        """Each training row's mean, or each `chosen` one's, over the trees that did not draw it, or NaN."""
        chosen = np.arange(len(training_rows)) if chosen is None else chosen
        places = np.full(len(training_rows), -1)
        places[chosen] = np.arange(len(chosen))
        return self._average(training_rows[chosen], jobs, places)

    def predict_per_tree(self, rows: Floats, jobs: int) -> Floats:
        """(rows, trees, points)"""
        return self._average(rows, jobs, per_tree=True).reshape(len(rows), self.forest.size, -1)

    def node_values(self, tree: Tree) -> Floats:
        """(nodes, points): what each node of a tree would predict as a leaf."""
        return next(self.each_node_values([tree]))

    def each_node_values(self, trees: Sequence[Tree]) -> Iterator[Floats]:
        """`node_values` for one tree after another, in the same memory."""
        sums, values = self.whole_strip.scratch(max(len(tree.nodes) for tree in trees))
        for tree in trees:
            node_values(tree, self.whole_strip, sums, values)
            yield values[: len(tree.nodes)]

    def node_means(self, tree: Tree) -> tuple[Floats, Floats]:
        """Each node's mean, and the weight behind it, at each point."""
        sums, values = self.whole_strip.scratch(len(tree.nodes))
        node_values(tree, self.whole_strip, sums, values)
        means, counts = np.hsplit(sums, [values.shape[1]])
        draws = (tree.nodes["stop"] - tree.nodes["start"]).astype(np.float64)
        return means, counts if counts.size else np.broadcast_to(draws[:, None], means.shape)

    @cached_property
    def whole_strip(self) -> Strip:
        return self._strip(slice(None))

    def _strip(self, points: slice) -> Strip:
        certainties = None if self.certainties is None else self.certainties[:, points]
        return Strip.of(self.values[:, points], self.weights, certainties, self.shrink)

    def _average(self, rows: Floats, jobs: int, places: Ints = NO_PLACES, per_tree: bool = False) -> Floats:
        forest, (training_rows, width) = self.forest, self.values.shape
        slots = forest.size if per_tree else 1
        totals, votes = np.zeros((len(rows) * slots, width)), np.zeros(len(rows))

        at_once = min(max(1, MOST_ROUTED_AT_ONCE // max(len(rows), training_rows)), forest.size)
        # A tree either draws or forecasts a training row, so those need one term. The last is a spare.
        most_terms = training_rows + len(rows) - int(np.count_nonzero(places >= 0)) + 1
        room = _Lists.of(at_once, most_terms, forest.most_nodes)

        def fill_lists(first: int, leaves: Ints, own: slice) -> None:
            _fill_lists(forest, first + own.start, leaves[own], training_rows, slots, room.take(own))

        def add_strip(first: int, lists: _Lists, points: slice) -> None:
            strip = self._strip(points)
            added = aligned_zeros(len(totals), len(strip.overall))
            _add_trees(forest, first, lists, strip, *strip.scratch(forest.most_nodes), added)
            totals[:, points] += added

        for trees in blocks(forest.size, at_once):
            leaves = find_leaves(forest, trees, rows, jobs, places)
            votes += np.count_nonzero(leaves != IN_BAG, axis=0)
            run_all(partial(fill_lists, trees.start, leaves), blocks(len(leaves), -(-at_once // jobs)), jobs)
            lists = room.take(slice(len(leaves)))
            run_all(partial(add_strip, trees.start, lists), blocks(width, STRIP_WIDTH), jobs)
        if not per_tree:
            totals /= np.where(votes > 0, votes, np.nan)[:, None]
        return totals


@kernel()
def _fill_lists(
    forest: Forest, first: int, leaves: Ints, training_rows: int, slots: int, lists: _Lists
) -> None:
    """`leaves` is from `find_leaves`. A row has `slots` totals: one, or one for each tree."""
    for index in range(len(leaves)):
        tree, reached, terms = tree_at(forest, first + index), leaves[index], lists.terms[index]
        count = lists.draw_counts[index] = list_draws(tree, terms[:training_rows], lists.orders[index])
        slot = (first + index) % slots
        for row in range(len(reached)):
            term = terms[count]
            term["source"], term["target"], term["count"] = reached[row], row * slots + slot, 1
            count += reached[row] != IN_BAG
        lists.term_counts[index] = count


@kernel()
def _add_trees(
    forest: Forest, first: int, lists: _Lists, strip: Strip, sums: Floats, values: Floats, totals: Floats
) -> None:
    for index in range(len(lists.terms)):
        nodes, terms, draws = (
            tree_at(forest, first + index).nodes,
            lists.terms[index],
            lists.draw_counts[index],
        )
        fill_leaf_values(nodes, terms[:draws], lists.orders[index], strip, sums, values)
        add_terms(terms[draws : lists.term_counts[index]], values, totals)
