"""From data to a Gaussian process, and its forecasts for rows that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ftree_cli.data import Dataset, Floats, Ints
from ftree_cli.models.process import FOLDS, ProcessLearner, training_rows
from ftree_cli.models.process_targets import Components
from ftree_cli.processes.encoding import Encoding
from ftree_cli.processes.likelihood import Prior, fit_covariance
from ftree_cli.processes.posterior import Posterior, System, members
from ftree_cli.sampling import Fold, Sampler
from ftree_cli.threads import map_in_order
from ftree_cli.trees.weights import or_ones, relative_weights

# The components from each of these to the next share a covariance.
PART_STARTS = (1, 2, 4)
# Leaving a group out in closed form costs the cube of its size, so larger ones are left out by refitting.
LARGEST_GROUP = 2000


@dataclass(frozen=True)
class ProcessFitting:
    learner: ProcessLearner
    held_out_scores: Floats  # (rows, components), and NaN for the rows of very large groups
    seed: int

    def held_out(self, jobs: int, rows: Ints) -> Floats:
        """Forecasts for these training rows, each made without its whole group."""
        forecasts = self.learner.components.outcomes(self.held_out_scores[rows])
        pending = np.flatnonzero(np.isnan(forecasts[:, 0]))
        if len(pending):
            predictors = self.learner.whole.predictors
            for fold in Sampler.of(predictors).folds(FOLDS, np.random.default_rng(self.seed)):
                if len(places := pending[np.isin(rows[pending], fold.held_out)]):
                    forecasts[places] = self.predict_folds([Fold(fold.training, rows[places])], jobs)[0]
        return forecasts

    def predict_folds(self, folds: Sequence[Fold], jobs: int) -> list[Floats]:
        values = self.learner.whole.predictors.values
        return [
            self.learner.refitted(fold.training, jobs).predict(values[fold.held_out], jobs) for fold in folds
        ]


def fit_process(whole: Dataset, seed: int, jobs: int) -> ProcessFitting:
    """`whole` has no gaps in its responses, and no classes."""
    predictors = whole.predictors
    is_category = np.array([column.kind == "category" for column in predictors.columns])
    encoding = Encoding.fit(predictors.values, is_category)
    rows = training_rows(whole, encoding)
    components = Components.fit(whole, or_ones(relative_weights(predictors.weights), len(rows.groups)))
    scores = components.scores(whole.outcomes())
    parts = np.split(scores, [start for start in PART_STARTS if start < scores.shape[1]], axis=1)
    sizes = np.bincount(rows.groups)[rows.groups]
    prior = Prior(encoding.inputs, len(encoding.numbers), has_groups=bool(sizes.max() > 1))
    shared = np.flatnonzero((sizes > 1) & (sizes <= LARGEST_GROUP))
    groups = [shared[places] for _, places in members(rows.groups[shared])]

    def fitted(part: int) -> tuple[Posterior, Floats]:
        system = System(fit_covariance(prior, rows, parts[part], np.random.default_rng([seed, part])), rows)
        posterior = system.posterior(parts[part])
        return posterior, system.held_out_errors(posterior, groups)

    posteriors, errors = zip(*map_in_order(fitted, range(len(parts)), jobs), strict=True)
    held_out = np.where(sizes[:, None] > LARGEST_GROUP, np.nan, scores - np.hstack(errors))
    return ProcessFitting(ProcessLearner(whole, encoding, components, posteriors), held_out, seed)
