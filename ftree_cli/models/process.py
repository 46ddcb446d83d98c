"""A fitted Gaussian process on the principal components of the responses."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ftree_cli.data import Bools, Dataset, Floats, Ints
from ftree_cli.models.process_targets import Components
from ftree_cli.processes.covariance import TrainingRows
from ftree_cli.processes.encoding import Encoding
from ftree_cli.processes.posterior import Posterior, System, members
from ftree_cli.sampling import Fold, Sampler, enough_folds
from ftree_cli.threads import blocks, map_in_order
from ftree_cli.trees.importance import PermutationRise
from ftree_cli.trees.weights import or_ones, relative_weights

ROWS_PER_TASK = 2048
# Encoded at a time. With a feature for each level, all rows would take many times the table's memory.
FEATURE_CELLS = 2_000_000
# Partial dependence computes about this many covariances, but averages over at least this many rows.
DEPENDENCE_CELLS, FEWEST_BACKGROUND_ROWS = 4_000_000, 8
# Each predictor is shuffled often enough to make about this many forecasts.
SHUFFLED_ROWS = 1000
FOLDS = 5
LEAST_PRECISION = 1e-3
# Leaving a group out in closed form costs the cube of its size, so larger ones are left out by refitting.
LARGEST_GROUP = 2000


@dataclass(frozen=True)
class ProcessLearner:
    whole: Dataset  # the training rows, with their gaps filled
    encoding: Encoding
    components: Components
    posteriors: tuple[Posterior, ...]  # each predicts the next few components
    # (rows, components): each training row's forecast without its group, or NaN where that is not known.
    held_out_scores: Floats

    @cached_property
    def rows(self) -> TrainingRows:
        return training_rows(self.whole, self.encoding)

    def predict(self, rows: Floats, jobs: int) -> Floats:
        return self.components.outcomes(self._scores(rows, jobs))

    def partial_dependence(self, background: Floats, of: Sequence[int], points: Floats, jobs: int) -> Floats:
        """Over a sample of the background, shifted so that it is exact at one of the points."""
        columns = list(of)
        if len(set(columns)) == background.shape[1]:
            return self.predict(points, jobs)

        def means(rows: Floats, at: Floats) -> Floats:
            varied = np.tile(rows, (len(at), 1))
            varied[:, columns] = np.repeat(at[:, columns], len(rows), axis=0)
            scores = self._scores(varied, jobs).reshape(len(at), len(rows), -1)
            return np.array([self.components.outcomes(each).mean(axis=0) for each in scores])

        support = sum(np.count_nonzero(each.cells == 0) + len(each.inducing) for each in self.posteriors)
        size = max(DEPENDENCE_CELLS // (support * len(points)), FEWEST_BACKGROUND_ROWS)
        if size >= len(background):
            return means(background, points)
        shuffled, middle = np.random.default_rng(0).permutation(background), len(points) // 2
        sampled = means(shuffled[:size], points)
        sampled += means(shuffled[:ROWS_PER_TASK], points[[middle]]) - sampled[middle]
        return self.components.scale.floored(sampled)

    def influences(self, rows: Floats, count: int, jobs: int) -> tuple[Ints, Floats]:
        """The training rows with most weight in each forecast's leading components, and those weights.

        Both are (rows, count), or narrower on a small table. All rows' weights add up to about 1, but some
        are negative.
        """
        system = System(self.posteriors[0].covariance, self.rows)
        count = min(count, *(len(cell.rows) for cell in system.cells))

        def heaviest(block: slice) -> tuple[Ints, Floats]:
            features = self.encoding.features(rows[block])
            indices, weights = np.empty((len(features), count), np.int64), np.empty((len(features), count))
            for new, training, found in system.row_weights(features):
                order = np.argsort(-found, axis=1, kind="stable")[:, :count]
                indices[new], weights[new] = training[order], np.take_along_axis(found, order, axis=1)
            return indices, weights

        tasks = blocks(max(len(rows), 1), ROWS_PER_TASK)
        indices, weights = zip(*map_in_order(heaviest, tasks, jobs), strict=True)
        return np.vstack(indices), np.vstack(weights)

    def permutation_rises(
        self, sets: Sequence[Sequence[int]], actual: Floats, point_weights: Floats, seed: int, jobs: int
    ) -> PermutationRise:
        """The rise in held-out squared error when each set of predictors is shuffled together.

        `actual` has the training rows' outcomes, and NaN at gaps, which count as no rise.
        """
        predictors, random = self.whole.predictors, np.random.default_rng(seed)
        folds = enough_folds(Sampler.of(predictors).folds(FOLDS, random), SHUFFLED_ROWS)
        folds = [
            Fold(training, np.sort(random.permutation(held_out)[:SHUFFLED_ROWS]))
            for training, held_out in folds
        ]
        rows = np.sort(np.concatenate([np.empty(0, np.int64), *(fold.held_out for fold in folds)]))
        weights = or_ones(relative_weights(predictors.weights), len(actual))
        by_point, by_row = np.zeros((len(sets), actual.shape[1])), np.zeros((len(sets), len(rows)))
        for fold in folds:
            learner, repeats = self.refitted(fold.training, jobs), min(-(-SHUFFLED_ROWS // len(rows)), 10)
            values, truth = predictors.values[fold.held_out], actual[fold.held_out]
            usual = np.square(learner.predict(values, jobs) - truth)
            donors = predictors.values[random.integers(len(actual), size=repeats * len(values))]
            for number, columns in enumerate(map(list, sets)):
                shuffled = np.tile(values, (repeats, 1))
                shuffled[:, columns] = donors[:, columns]
                forecasts = learner.predict(shuffled, jobs).reshape(repeats, *truth.shape)
                rises = np.nan_to_num(np.square(forecasts - truth).mean(axis=0) - usual)
                by_point[number] += weights[fold.held_out] @ rises / weights[rows].sum()
                by_row[number, rows.searchsorted(fold.held_out)] = rises @ point_weights
        return PermutationRise(by_point=by_point, rows=rows, by_row=by_row)

    def refitted(self, training: Ints, jobs: int) -> Self:
        """On these training rows alone, with the same covariances and directions."""
        whole, rows = self.whole.take(training), self.rows.take(training)
        components = self.components.centred_on(whole)
        targets = self._parts(components.scores(whole.outcomes()))

        def solved(part: int) -> Posterior:
            return System(self.posteriors[part].covariance, rows).posterior(targets[part])

        posteriors = tuple(map_in_order(solved, range(len(targets)), jobs))
        unknown = np.full(self.held_out_scores[training].shape, np.nan)
        return type(self)(whole, self.encoding, components, posteriors, unknown)

    def _parts(self, scores: Floats) -> list[Floats]:
        """The columns that each posterior predicts."""
        return np.hsplit(scores, np.cumsum([each.coefficients.shape[1] for each in self.posteriors])[:-1])

    def _scores(self, rows: Floats, jobs: int) -> Floats:
        training = self.rows.features

        def scores(block: slice) -> Floats:
            features = self.encoding.features(rows[block])
            return np.hstack([posterior.predict(training, features, jobs) for posterior in self.posteriors])

        size = FEATURE_CELLS // max(training.shape[1], 1) + 1
        return np.vstack([scores(block) for block in blocks(max(len(rows), 1), size)])


def training_rows(whole: Dataset, encoding: Encoding) -> TrainingRows:
    """A row's noise variance grows as its weight falls, and as more of its curve is filled in."""
    predictors = whole.predictors
    precisions = or_ones(relative_weights(predictors.weights), len(predictors.values))
    certainties = [1.0 if each.certainty is None else each.certainty.mean(axis=1) for each in whole.responses]
    precisions = np.maximum(precisions * sum(certainties) / len(certainties), LEAST_PRECISION)
    return TrainingRows(encoding.features(predictors.values), precisions, Sampler.of(predictors).groups)


def closed_form_groups(groups: Ints) -> tuple[list[Ints], Bools]:
    """The rows of each group of 2 to LARGEST_GROUP rows, and a mask of the rows in larger groups."""
    sizes = np.bincount(groups)[groups]
    shared = np.flatnonzero((sizes > 1) & (sizes <= LARGEST_GROUP))
    return [shared[places] for _, places in members(groups[shared])], sizes > LARGEST_GROUP
