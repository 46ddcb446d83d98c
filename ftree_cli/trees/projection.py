"""Parts each curve into a few leading principal scores and a remainder, which is known only by its size.

The two parts are orthogonal, so a split's gain is that of the scores plus that of the remainders. For any
coefficients c, the remainders r satisfy

    |sum of c_i r_i|^2  <=  overlap * sum of c_i^2 |r_i|^2,

where `overlap` is the largest eigenvalue of their matrix of cosines. That bounds their part of any gain.
Poor directions only loosen the bound.
"""

from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.threads import blocks, map_in_order
from ftree_cli.trees.vectors import Singles, aligned_zeros

POWER_ITERATIONS = 3
SAMPLED_ROWS = 1000  # for the directions
ROWS_AT_ONCE = 512
# The eigenvalue of longer curves is bounded by the sum of those of their stretches, which is quicker to find.
LONGEST_STRETCH = 1000
# Keeps the unit vector of a remainder of 0 finite.
LEAST_SQUARE = 2.0**-72


class Projection(NamedTuple):
    scores: Singles  # (rows, components)
    remainders: Floats  # each row's squared length outside the components
    overlap: float

    @classmethod
    def of(cls, curves: Singles, components: int, jobs: int) -> Self:
        scores, remainders = aligned_zeros(len(curves), components, np.float32), np.zeros(len(curves))
        if not components:
            return cls(scores, remainders, 0.0)
        directions = _leading_directions(curves[:: len(curves) // SAMPLED_ROWS + 1], components)
        width = curves.shape[1]
        stretches = blocks(width, LONGEST_STRETCH)
        is_tall = len(curves) > min(width, LONGEST_STRETCH)

        def project(rows: slice) -> list[Floats]:
            """Return the block's part of the products that have the eigenvalues of the cosines."""
            rest = curves[rows].astype(np.float64)
            scores[rows] = leading = rest @ directions
            rest -= leading @ directions.T
            remainders[rows] = np.einsum("ij,ij->i", rest, rest) + LEAST_SQUARE
            rest /= np.sqrt(remainders[rows, None])
            units = [rest[:, stretch].astype(np.float32) for stretch in stretches]
            return [(part.T @ part if is_tall else part @ part.T).astype(np.float64) for part in units]

        parts = map_in_order(project, blocks(len(curves), ROWS_AT_ONCE if is_tall else len(curves)), jobs)
        products = next(parts)
        for more in parts:
            for total, part in zip(products, more, strict=True):
                total += part
        # A float32 sum of m terms is off by at most m rounding units of the products' trace, which is `rows`.
        rounding = 2 * LONGEST_STRETCH * 2.0**-24 * len(curves)
        return cls(scores, remainders, sum(np.linalg.eigvalsh(each)[-1] for each in products) + rounding)


def _leading_directions(curves: Singles, count: int) -> Floats:
    """(points, count), orthonormal, by subspace iteration."""
    directions: Floats = np.random.default_rng(0).normal(size=(curves.shape[1], count))
    for _ in range(POWER_ITERATIONS):
        turned = curves.T @ (curves @ directions.astype(np.float32))
        directions = np.linalg.qr(turned.astype(np.float64))[0]
    return directions
