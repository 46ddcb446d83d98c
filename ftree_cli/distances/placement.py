"""Positions for new curves among curves that are already ordered."""

from collections.abc import Sequence

import numpy as np

from ftree_cli.data import Floats, Ints

# Trees split halfway between two known positions. Short of that, a curve follows its nearest known curve.
FARTHEST_SHIFT = 0.49


def positions(order: Ints) -> Ints:
    """Each observation's place in the order, counting from 1."""
    return np.argsort(order) + 1


def place(distances: Floats, order: Ints, new_ids: Sequence[str], known_ids: Sequence[str]) -> Floats:
    """Put each new curve at its nearest known curve, shifted towards the nearer of that one's neighbours.

    `distances` has a row for each new curve and a column for each known one.
    """
    rows, known_positions = np.arange(len(distances)), positions(order)
    nearest = distances.argmin(axis=1)
    least = distances[rows, nearest]
    # Identical known curves stand at different positions, and only the id tells which one has come back.
    columns = {name: column for column, name in enumerate(known_ids)}
    namesake = np.array([columns.get(name, other) for name, other in zip(new_ids, nearest, strict=True)])
    position = known_positions[np.where(distances[rows, namesake] == least, namesake, nearest)]

    def distance_to(neighbour: Ints) -> Floats:
        exists = (neighbour >= 1) & (neighbour <= len(order))
        return np.where(exists, distances[rows, order.take(neighbour - 1, mode="clip")], np.inf)

    before, after = distance_to(position - 1), distance_to(position + 1)
    share = np.divide(least, least + np.minimum(before, after), out=np.zeros(len(rows)), where=least > 0)
    return position + np.where(before < after, -1, 1) * np.minimum(share, FARTHEST_SHIFT)
