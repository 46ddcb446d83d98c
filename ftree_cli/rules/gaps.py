"""Half the squared error of curves whose gaps were filled in, with each value counted by its certainty."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, kernel
from ftree_cli.rules.losses import Loss
from ftree_cli.threads import blocks


@dataclass(frozen=True)
class GappyPoints(Loss):
    """With a score for every point."""

    certainties: Floats  # (points, rows)

    def take(self, rows: Ints) -> Self:
        return replace(super().take(rows), certainties=self.certainties.take(rows, axis=1))

    def errors(self, scores: Floats) -> Floats:
        return ((self.targets - scores) * self.residuals(scores)).sum(axis=0) / 2

    def residuals(self, scores: Floats) -> Floats:
        return (self.targets - scores) * self.certainties


@dataclass(frozen=True)
class GappyComponents(Loss):
    """With scores on a few components. A curve's error is a quadratic in them, whatever its length."""

    squares: Floats  # of each curve
    products: Floats  # (components, rows): of each curve with the components
    patterns: Ints  # each row's entry in `overlaps`
    overlaps: Floats  # (patterns of gaps, components, components): their products weighted by certainty

    @classmethod
    def of(cls, targets: Floats, curves: Floats, certainties: NDArray[np.float32], basis: Floats) -> Self:
        """`curves` and `certainties` are (rows, points), and `basis` is (components, points)."""
        packed = np.packbits(certainties == 1, axis=1)  # the gaps alone decide the certainties
        keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
        _, examples, patterns = np.unique(keys, return_index=True, return_inverse=True)
        pairs = (basis[:, None] * basis).reshape(-1, basis.shape[1])
        overlaps = np.vstack(
            [certainties[examples[block]] @ pairs.T for block in blocks(len(examples), 1024)]
        )
        seen = curves * certainties
        squares = np.einsum("ij,ij->i", seen, curves)
        return cls(targets, squares, basis @ seen.T, patterns, overlaps.reshape(-1, len(basis), len(basis)))

    def take(self, rows: Ints) -> Self:
        products, patterns = self.products.take(rows, axis=1), self.patterns[rows]
        return replace(super().take(rows), squares=self.squares[rows], products=products, patterns=patterns)

    def errors(self, scores: Floats) -> Floats:
        return (self.squares - np.einsum("ij,ij->j", scores, self.products + self.residuals(scores))) / 2

    def residuals(self, scores: Floats) -> Floats:
        residuals = self.products.copy()
        _subtract_fitted(self.overlaps, self.patterns, scores.T.copy(), residuals)
        return residuals

    def shrunk_toward(self, scores: Floats, share: float) -> Self:
        return replace(self, products=self.products - share * self.residuals(scores))


@kernel(math=VECTORISED)
def _subtract_fitted(overlaps: Floats, patterns: Ints, row_scores: Floats, residuals: Floats) -> None:
    for row in range(len(patterns)):
        overlap, scores = overlaps[patterns[row]], row_scores[row]
        for component in range(len(scores)):
            total = 0.0
            for other in range(len(scores)):
                total += overlap[component, other] * scores[other]
            residuals[component, row] -= total
