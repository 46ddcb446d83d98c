"""From data to a Gaussian process, and its forecasts for rows that it has not seen."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ftree_cli.data import Dataset, Floats, Ints
from ftree_cli.models.process import FOLDS, ProcessLearner, closed_form_groups, training_rows
from ftree_cli.models.process_targets import SAMPLED_ROWS, Components
from ftree_cli.processes.encoding import Encoding
from ftree_cli.processes.likelihood import Prior, fit_covariance
from ftree_cli.processes.posterior import Posterior, System
from ftree_cli.sampling import Fold, Sampler
from ftree_cli.threads import map_in_order
from ftree_cli.trees.components import column_means
from ftree_cli.trees.weights import relative_weights

# These components share one covariance, and the rest another.
LEADING_COMPONENTS = 2
# Fits to this many rows choose the scale of each response.
PILOT_ROWS = 256
# A compressed scale must have at most this share of the plain one's squared error there.
CLEARLY_LOWER = 0.98


@dataclass(frozen=True)
class ProcessFitting:
    learner: ProcessLearner
    seed: int

    def held_out(self, jobs: int, rows: Ints) -> Floats:
        """Forecasts for these training rows, each made without its whole group."""
        forecasts = self.learner.components.outcomes(self.learner.held_out_scores[rows])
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
    """`whole` has no gaps in its responses, and no classes.

    A response that is never negative is fitted on a compressed scale where that lowers its held-out error.
    """
    order = np.random.default_rng(seed).permutation(len(whole.predictors.values))
    pilot = whole if len(order) <= PILOT_ROWS else whole.take(np.sort(order[:PILOT_ROWS]))
    pairs = zip(whole.responses, pilot.responses, strict=True)
    candidates = [each.name for each, sample in pairs if each.values.min() >= 0 and sample.values.any()]
    if not candidates:
        return _fit(whole, [], seed, jobs)
    plain, compressed = (_fit(pilot, names, seed, jobs) for names in ([], candidates))
    plain_errors, compressed_errors = _held_out_errors(plain), _held_out_errors(compressed)
    chosen = [name for name in candidates if compressed_errors[name] < CLEARLY_LOWER * plain_errors[name]]
    if pilot is whole and chosen in ([], candidates):
        return compressed if chosen else plain
    return _fit(whole, chosen, seed, jobs)


def _held_out_errors(fitting: ProcessFitting) -> dict[str, float]:
    """Mean squares by response, in units of its largest value."""
    whole = fitting.learner.whole
    forecasts, errors = fitting.held_out(1, np.arange(len(whole.predictors.values))), {}
    for response, span in zip(whole.responses, whole.schema.spans.values(), strict=True):
        squares = np.square(response.errors(forecasts[:, span]) / (np.abs(response.values).max() or 1.0))
        errors[response.name] = float(
            column_means(squares, relative_weights(whole.predictors.weights)).mean()
        )
    return errors


def _fit(whole: Dataset, compressed: Collection[str], seed: int, jobs: int) -> ProcessFitting:
    predictors = whole.predictors
    is_category = np.array([column.kind == "category" for column in predictors.columns])
    encoding = Encoding.fit(predictors.values, is_category)
    rows = training_rows(whole, encoding)
    components = Components.fit(whole, compressed)
    scores = components.scores(whole.outcomes())
    parts = [part for part in np.hsplit(scores, [LEADING_COMPONENTS]) if part.size]
    groups, is_too_large = closed_form_groups(rows.groups)
    prior = Prior(
        encoding.scale_indices, len(encoding.numbers), has_groups=bool(groups or is_too_large.any())
    )

    def fitted(part: int) -> tuple[Posterior, Floats]:
        system = System(fit_covariance(prior, rows, parts[part], np.random.default_rng([seed, part])), rows)
        posterior = system.posterior(parts[part])
        return posterior, system.held_out_errors(posterior, groups)

    posteriors, errors = zip(*map_in_order(fitted, range(len(parts)), jobs), strict=True)
    held_out = np.where(is_too_large[:, None], np.nan, scores - np.hstack(errors))
    sample = slice(None, None, len(scores) // SAMPLED_ROWS + 1)
    scale = components.scale.with_errors(
        components.deviations(np.hstack(errors)[sample]), rows.precisions[sample]
    )
    components = replace(components, scale=scale)
    return ProcessFitting(ProcessLearner(whole, encoding, components, posteriors, held_out), seed)
