"""How a row's errors move together, along t and across responses: a few factors, and noise at each point."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ftree_cli.data import Bools, Floats, Ints

MOST_FACTORS, ROWS_PER_FACTOR = 24, 3
SPARE_DIRECTIONS = 8  # make the leading ones converge in few passes
LEAST_NOISE = 1e-6


@dataclass(frozen=True)
class ErrorCovariance:
    """A factor model of the covariance between a row's errors."""

    units: Floats  # (points,): the root mean square error, in which the next three are measured
    loadings: Floats  # (factors, points)
    noise: Floats  # (points,): the variance that the factors leave
    ridge: float = 0.0  # an observation is trusted as if it had this much more noise

    @classmethod
    def fit(cls, errors: Floats, weights: Floats, random: np.random.Generator) -> Self:
        """By subspace iteration. scikit-learn's takes longer to import than a small fit takes."""
        standard = errors * np.sqrt(weights / weights.sum())[:, None]
        largest = np.maximum(np.abs(standard).max(axis=0), 1e-300)  # keeps the squares finite
        standard /= largest
        norms = np.sqrt(np.einsum("ij,ij->j", standard, standard))
        standard /= np.maximum(norms, 1e-300)
        count = max(min(MOST_FACTORS, len(errors) // ROWS_PER_FACTOR, errors.shape[1]), 1)
        basis = random.standard_normal((len(errors), min(count + SPARE_DIRECTIONS, len(errors))))
        for _ in range(2):
            basis = np.linalg.qr(standard @ (standard.T @ basis))[0]
        reduced = basis.T @ standard
        loadings = np.linalg.eigh(reduced @ reduced.T)[1][:, ::-1][:, :count].T @ reduced
        return cls(norms * largest, loadings, np.maximum(1 - np.square(loadings).sum(axis=0), LEAST_NOISE))

    def given(self, errors: Floats) -> Update:
        """`errors` are those at each row's observed points, and NaN elsewhere."""
        is_known = ~np.isnan(errors)
        packed = np.packbits(is_known, axis=1)
        keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}")[:, 0]
        _, firsts, patterns = np.unique(keys, return_index=True, return_inverse=True)
        trust = np.where(self.units > 0, 1 / (self.noise + self.ridge), 0.0)
        precisions = (self.loadings * (is_known[firsts] * trust)[:, None]) @ self.loadings.T
        roots = np.linalg.inv(np.linalg.cholesky(precisions + np.eye(len(self.loadings))))
        standard = np.divide(errors, self.units, out=np.zeros(errors.shape), where=is_known & (trust > 0))
        evidence = roots[patterns] @ (standard @ (self.loadings * trust).T)[..., None]
        factors = (evidence * roots[patterns]).sum(axis=1)
        return Update(self, factors @ self.loadings * self.units, is_known[firsts], patterns, roots)


@dataclass(frozen=True)
class Update:
    """What observed points say of their rows' errors. Rows with one pattern of points share the work."""

    prior: ErrorCovariance
    shift: Floats  # (rows, points): the expected error
    is_known: Bools  # (patterns, points)
    patterns: Ints  # of each row
    roots: Floats  # (patterns, factors, factors): root.T @ root is the factors' covariance

    @cached_property
    def loadings(self) -> Floats:
        """(patterns, factors, points): of the errors that remain."""
        return self.roots @ self.prior.loadings

    @cached_property
    def narrowing(self) -> Floats:
        """(rows, points): the remaining errors' standard deviation, as a share of what it was."""
        variances = np.einsum("ijk,ijk->ik", self.loadings, self.loadings) + self.prior.noise
        return np.sqrt(np.minimum(variances, 1.0))[self.patterns]

    @property
    def known_share(self) -> Floats:
        return self.is_known.mean(axis=1)[self.patterns]

    def narrowing_of_totals(self, span: slice, totals: Callable[[Floats], Floats], steps: Floats) -> Floats:
        """The same for one response's running totals, in which each point weighs about its step."""
        units = self.prior.units[span] / (self.prior.units[span].max() or 1.0)

        def variances(loadings: Floats, counted: Floats) -> Floats:
            moved = totals(loadings[..., span] * counted[:, None])
            return np.einsum("ijk,ijk->ik", moved, moved) + totals(
                self.prior.noise[span] * counted**2 * steps
            )

        before = variances(self.prior.loadings[None], units[None])
        after = variances(self.loadings, units * ~self.is_known[:, span])
        return np.sqrt(after / np.maximum(before, 1e-300))[self.patterns]
