"""The least-squares fit of some targets on the terms of a list, kept up as terms come and go.

The terms' span has an orthonormal basis. What a new term would gain follows from its sums over one table,
which has a line per row of the data:

    count  share  deviation  weight  residuals...  basis vectors...

With f the term's values, the gain is (f . residuals)^2 / (f^2 . weight - |f . basis|^2). Residuals and basis
vectors are stored times the row's weight, so for a rule these sums are plain totals over its rows.
"""

from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.kernels import VECTORISED, kernel
from ftree_cli.trees.vectors import add_scaled, clear, dot

# SHARE is the row's part in a rule's support, and DEVIATION how far its outcome is above the mean.
COUNT, SHARE, DEVIATION, WEIGHT, RESIDUALS = range(5)
# A term is linearly dependent on the others if they leave less than this share of its sum of squares.
DEPENDENT = 1e-7


class Span(NamedTuple):
    table: Floats
    first_vector: int  # the table's column of the first basis vector
    fitted: Floats  # (targets, room): the targets' coordinates in the basis
    duals: Floats  # (room, room): for each term, the direction in the basis that no other term has a part in
    scratch: Floats

    @classmethod
    def empty(cls, targets: Floats, weights: Floats, shares: Floats, deviations: Floats, room: int) -> Self:
        """`targets` is (targets, rows). There is `room` for so many terms."""
        first_vector = RESIDUALS + len(targets)
        table = np.zeros((len(weights), first_vector + room))
        table[:, :first_vector] = np.c_[
            np.ones(len(weights)), shares, deviations, weights, (targets * weights).T
        ]
        fitted, duals = np.zeros((len(targets), room)), np.zeros((room, room))
        return cls(table, first_vector, fitted, duals, np.zeros(first_vector + room))

    def squared_error(self) -> float:
        residuals = self.table[:, RESIDUALS : self.first_vector]
        return float(np.square(residuals).sum(axis=1) @ (1 / self.table[:, WEIGHT]))

    def removal_costs(self, count: int) -> Floats:
        """How much the squared error would rise without each of the `count` terms."""
        duals = self.duals[:count, :count]
        return np.square(duals @ self.fitted[:, :count].T).sum(axis=1) / np.square(duals).sum(axis=1)


@kernel(math=VECTORISED)
def add_term(span: Span, count: int, values: Floats) -> bool:
    """Append a term to the `count` that are there, by Gram-Schmidt, unless they already span it.

    With unit weights, after the intercept's vector (1 1 1 1) / 2, the rule (1 1 0 0) has the product 1 with
    it. That leaves 2 - 1 = 1 of its square unexplained, and the new vector is (1 1 -1 -1) / 2.
    """
    first, new = span.first_vector, span.first_vector + count
    sums, square = span.scratch[:new], 0.0
    clear(sums)
    for row in range(len(values)):
        if values[row] != 0:
            add_scaled(sums, values[row], span.table[row, :new])
            square += values[row] * values[row] * span.table[row, WEIGHT]
    shared, slopes = sums[first:], sums[RESIDUALS:first]
    unexplained = square - dot(shared, shared)
    if unexplained <= DEPENDENT * square:
        return False
    scale = 1 / np.sqrt(unexplained)
    for row in range(len(values)):
        line = span.table[row]
        line[new] = scale * (line[WEIGHT] * values[row] - dot(line[first:new], shared))
        for target in range(len(slopes)):
            line[RESIDUALS + target] -= line[new] * scale * slopes[target]
    for target in range(len(slopes)):
        span.fitted[target, count] = scale * slopes[target]
    for term in range(count):
        span.duals[term, count] = -scale * dot(span.duals[term, :count], shared)
    clear(span.duals[count])
    span.duals[count, count] = scale
    return True


@kernel(math=VECTORISED)
def remove_term(span: Span, count: int, place: int) -> None:
    """Turn the basis so that its last vector is what only this term explains, and drop that vector.

    That takes one Householder reflection, in `mirror`. The later terms move up one place.
    """
    first, last, mirror = span.first_vector, count - 1, span.scratch[:count]
    clear(mirror)
    dual = span.duals[place, :count]
    add_scaled(mirror, 1 / np.sqrt(dot(dual, dual)), dual)
    mirror[last] += 1.0 if mirror[last] >= 0 else -1.0
    factor = -2 / dot(mirror, mirror)
    for vectors in (span.fitted, span.duals):
        for index in range(len(vectors)):
            vector = vectors[index, :count]
            add_scaled(vector, factor * dot(vector, mirror), mirror)
    for row in range(len(span.table)):
        line = span.table[row]
        vector = line[first : first + count]
        add_scaled(vector, factor * dot(vector, mirror), mirror)
        for target in range(len(span.fitted)):
            line[RESIDUALS + target] += vector[last] * span.fitted[target, last]
    for term in range(place, last):
        for axis in range(last):
            span.duals[term, axis] = span.duals[term + 1, axis]
