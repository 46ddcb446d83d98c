"""Held-out forecasts of a process whose hyperparameters are fitted again in every fold.

A curve predictor adds dozens of columns, each with its own length scales. Tuning those on all rows of a small
table makes its leave-one-out errors up to a fifth too small.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ftree_cli.data import Dataset, Floats, Ints
from ftree_cli.models.process_fitting import fit_process
from ftree_cli.sampling import Fold, Sampler
from ftree_cli.threads import map_in_order

FOLDS = 5
# Small tables get more folds: losing a fifth of their rows overstates the errors, and fits are quick.
FEW_ROWS, FOLDS_OF_FEW = 300, 10
MOST_ROWS = 2000  # in a larger table, the tuning sample is too small a share of the rows to bias the errors


@dataclass(frozen=True)
class RetunedProcess:
    """Stands in for a `ProcessFitting` where errors are measured."""

    whole: Dataset
    seed: int

    def held_out(self, jobs: int, rows: Ints) -> Floats:
        sampler = Sampler.of(self.whole.predictors)
        count = FOLDS_OF_FEW if sampler.rows <= FEW_ROWS else FOLDS
        folds = sampler.folds(count, np.random.default_rng(self.seed))
        forecasts = np.empty((sampler.rows, self.whole.schema.width))
        for fold, found in zip(folds, self.predict_folds(folds, jobs), strict=True):
            forecasts[fold.held_out] = found
        return forecasts[rows]

    def predict_folds(self, folds: Sequence[Fold], jobs: int) -> list[Floats]:
        def predict(fold: Fold) -> Floats:
            learner = fit_process(self.whole.take(fold.training), self.seed, 1).learner
            return learner.predict(self.whole.predictors.values[fold.held_out], 1)

        return list(map_in_order(predict, folds, jobs))


def needs_retuning(data: Dataset) -> bool:
    return bool(data.schema.curves) and len(data.predictors.ids) <= MOST_ROWS
