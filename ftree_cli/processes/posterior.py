"""A process given its training rows: exact for a small table, and at linear cost for a large one.

A large table is cut into cells of nearby rows. The covariance is exact within a cell, and passes through a
sample of inducing rows between cells: the partially independent conditional of Snelson and Ghahramani (2007).
It is then D + VV', with D block diagonal and V narrow, which the Woodbury identity inverts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.processes.algebra import whitener
from ftree_cli.processes.covariance import Covariance, TrainingRows
from ftree_cli.processes.partition import Partition
from ftree_cli.threads import blocks, run_all

MOST_EXACT_ROWS = 2400
MOST_CELL_ROWS = 640
INDUCING_ROWS = 384
INDUCING_JITTER = 1e-8
ROWS_AT_ONCE = 1024


@dataclass(frozen=True)
class Posterior:
    """A forecast is a weighted sum of covariances with the rows of its cell and with the inducing rows."""

    covariance: Covariance
    partition: Partition
    cells: Ints  # of each training row
    coefficients: Floats  # (training rows, targets)
    inducing: Ints
    inducing_coefficients: Floats  # (cells, inducing rows, targets)

    def predict(self, training: Floats, features: Floats, jobs: int = 1) -> Floats:
        """`training` and `features` are the encoded training rows and new rows."""
        points = self.covariance.warped(features)
        forecasts = np.empty((len(points), self.coefficients.shape[1]))

        def fill(task: tuple[int, Ints]) -> None:
            cell, rows = task
            own = np.flatnonzero(self.cells == cell)
            support = self.covariance.warped(training[np.r_[own, self.inducing]])
            coefficients = np.vstack([self.coefficients[own], self.inducing_coefficients[cell]])
            forecasts[rows] = self.covariance.between(points[rows], support) @ coefficients

        by_cell = members(self.partition.cells_of(points))
        tasks = ((cell, rows[block]) for cell, rows in by_cell for block in blocks(len(rows), ROWS_AT_ONCE))
        run_all(fill, tasks, jobs)
        return forecasts


class _Cell(NamedTuple):
    rows: Ints
    whitening: Floats  # W, where W'W inverts the cell's block of D
    loadings: Floats  # W times the cell's rows of V


class System:
    """The factorised covariance of the training rows."""

    def __init__(self, covariance: Covariance, rows: TrainingRows) -> None:
        self.covariance, self.rows, self.points = covariance, rows, covariance.warped(rows.features)
        count = len(self.points)
        is_exact = count <= MOST_EXACT_ROWS
        self.partition, cells = Partition.of(covariance, self.points, count if is_exact else MOST_CELL_ROWS)
        # Even steps through the cells spread the inducing rows over the data.
        steps = np.linspace(0, count - 1, 0 if is_exact else INDUCING_ROWS).astype(np.int64)
        self.inducing = np.concatenate(cells)[steps]
        among = covariance.between(self.points[self.inducing], self.points[self.inducing])
        self.to_loadings = whitener(among + INDUCING_JITTER * np.diag(among.diagonal())).T
        self.cells = [self._factorised(np.sort(cell)) for cell in cells]
        self.cell_of, self.place_of = np.empty((2, count), np.int64)
        inner = np.eye(len(self.inducing))
        for number, cell in enumerate(self.cells):
            self.cell_of[cell.rows], self.place_of[cell.rows] = number, np.arange(len(cell.rows))
            inner += cell.loadings.T @ cell.loadings
        self.inner_whitening = whitener(inner)

    def posterior(self, targets: Floats) -> Posterior:
        whitened = [cell.whitening @ targets[cell.rows] for cell in self.cells]
        shared = self._inner_solve(
            np.sum([cell.loadings.T @ each for cell, each in zip(self.cells, whitened, strict=True)], axis=0)
        )
        coefficients, from_others = np.empty(targets.shape), []
        for cell, each in zip(self.cells, whitened, strict=True):
            residuals = each - cell.loadings @ shared
            coefficients[cell.rows] = cell.whitening.T @ residuals
            from_others.append(self.to_loadings @ (shared - cell.loadings.T @ residuals))
        return Posterior(
            self.covariance, self.partition, self.cell_of, coefficients, self.inducing, np.array(from_others)
        )

    def held_out_errors(self, posterior: Posterior, groups: Sequence[Ints]) -> Floats:
        """Each row's residual when its group is left out. Rows in none of `groups` are left out alone.

        A group's residuals are its coefficients times the inverse of its block of the inverse covariance.
        """
        errors, count = np.empty(posterior.coefficients.shape), len(self.points)
        corrections, diagonal = np.empty((count, len(self.inducing))), np.empty(count)
        for cell in self.cells:
            correction = corrections[cell.rows] = cell.whitening.T @ (cell.loadings @ self.inner_whitening.T)
            own = diagonal[cell.rows] = np.einsum("ij,ij->j", cell.whitening, cell.whitening)
            inverse = own - np.einsum("ij,ij->i", correction, correction)
            errors[cell.rows] = posterior.coefficients[cell.rows] / inverse[:, None]
        for rows in groups:
            correction, cells = corrections[rows], self.cell_of[rows]
            block = np.diag(diagonal[rows])
            for number in np.flatnonzero(np.bincount(cells) > 1):  # the cells with several of its rows
                within = np.flatnonzero(cells == number)
                columns = self.cells[number].whitening[:, self.place_of[rows[within]]]
                block[within[:, None], within] = columns.T @ columns
            errors[rows] = np.linalg.solve(block - correction @ correction.T, posterior.coefficients[rows])
        return errors

    def row_weights(self, features: Floats) -> Iterator[tuple[Ints, Ints, Floats]]:
        """By cell: the new rows in it, its training rows, and their weights as (new, training)."""
        points = self.covariance.warped(features)
        for number, rows in members(self.partition.cells_of(points)):
            cell, loadings = self.cells[number], self._loadings(points[rows]).T
            local = cell.whitening @ self.covariance.between(self.points[cell.rows], points[rows])
            local -= cell.loadings @ loadings
            local += cell.loadings @ self._inner_solve(loadings - cell.loadings.T @ local)
            yield rows, cell.rows, local.T @ cell.whitening

    def _factorised(self, rows: Ints) -> _Cell:
        points = self.points[rows]
        block = self.covariance.add_noise(self.covariance.between(points, points), self.rows.take(rows))
        loadings = self._loadings(points)
        if len(self.inducing):
            block -= loadings @ loadings.T
        whitening = whitener(block)
        return _Cell(rows, whitening, whitening @ loadings)

    def _loadings(self, points: Floats) -> Floats:
        return self.covariance.between(points, self.points[self.inducing]) @ self.to_loadings

    def _inner_solve(self, values: Floats) -> Floats:
        return self.inner_whitening.T @ (self.inner_whitening @ values)


def members(labels: Ints) -> Iterator[tuple[int, Ints]]:
    """Each distinct label, with the places that hold it."""
    order = np.argsort(labels, kind="stable")
    distinct, starts = np.unique(labels[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts[1:]), strict=False)
