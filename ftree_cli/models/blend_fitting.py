"""Fits a blend's two parts, and weighs them by their errors on held-out and on later rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ftree_cli.curves.description import Description
from ftree_cli.data import Dataset, Floats, Ints
from ftree_cli.models.blend import BlendLearner, mixed
from ftree_cli.models.learner import HeldOut
from ftree_cli.models.process_fitting import ProcessFitting, fit_process
from ftree_cli.models.process_retuning import RetunedProcess, needs_retuning
from ftree_cli.models.tree_validation import TreeFitting
from ftree_cli.sampling import Fold, Sampler

# The shares are shrunk toward a prior with the weight of this many groups, to steady small tables.
PRIOR_GROUPS = 10


class PartForecasts(NamedTuple):
    """Each part's held-out forecasts of some training rows."""

    rows: Ints
    by_forest: Floats
    by_process: Floats

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate(each) for each in zip(*parts, strict=True)))

    def error_products(self, data: Dataset) -> Floats:
        """(responses, 2, 2): the mean products of the two parts' errors at the observed points."""
        weights = (
            np.ones(len(self.rows)) if data.predictors.weights is None else data.predictors.weights[self.rows]
        )
        weights, products = weights / weights.max(initial=0.0), []
        for response, span in zip(data.responses, data.schema.spans.values(), strict=True):
            actual = response.take(self.rows)
            errors = [actual.errors(part[:, span]) for part in (self.by_forest, self.by_process)]
            is_gap = np.isnan(errors[0])
            roots = np.sqrt(weights / (weights @ (~is_gap).sum(axis=1) or 1.0))[:, None]
            for part in errors:
                part[is_gap] = 0.0
                part *= roots
            products.append([[np.vdot(first, second) for second in errors] for first in errors])
        return np.array(products)


@dataclass(frozen=True)
class BlendFitting:
    learner: BlendLearner
    forest: TreeFitting
    process: ProcessFitting
    cross_validated: PartForecasts
    forward: dict[bytes, PartForecasts]  # by a forward fold's training rows
    part_errors: Floats  # (validations, responses, parts): root mean squares, held out and then any later

    @property
    def data(self) -> Dataset:
        return self.forest.data

    @property
    def descriptions(self) -> dict[str, Description]:
        return self.forest.descriptions

    def held_out(self, jobs: int) -> HeldOut:
        rows, by_forest, by_process = self.cross_validated
        return HeldOut(rows, mixed(by_forest, by_process, self.learner.shares, self.data.schema))

    def predict_folds(self, folds: Sequence[Fold], jobs: int) -> list[Floats]:
        """`folds` must be the forward folds, whose forecasts `fit_blend` kept."""
        parts = (self.forward[fold.training.tobytes()] for fold in folds)
        return [
            mixed(part.by_forest, part.by_process, self.learner.later_shares, self.data.schema)
            for part in parts
        ]


def fit_blend(forest: TreeFitting, seed: int, jobs: int, every_row: bool = False) -> BlendFitting:
    """Add a process to a forest. With `every_row`, a large table holds out all of its rows too."""
    data, sampler = forest.data, Sampler.of(forest.data.predictors)
    process = fit_process(forest.learner.completed, seed, jobs)
    for_validation = RetunedProcess(forest.learner.completed, seed) if needs_retuning(data) else process
    rows, by_forest = forest.held_out(jobs, every_row)
    held_out = PartForecasts(rows, by_forest, for_validation.held_out(jobs, rows))
    products = [held_out.error_products(data)]
    shares = later_shares = _best_shares(products[0], np.full(len(data.responses), 0.5), sampler.take(rows))
    folds, forward = sampler.forward_folds(), {}
    if folds:
        predicted = zip(
            folds, forest.predict_folds(folds, jobs), for_validation.predict_folds(folds, jobs), strict=True
        )
        forward = {
            fold.training.tobytes(): PartForecasts(fold.held_out, *parts) for fold, *parts in predicted
        }
        later = PartForecasts.joined(list(forward.values()))
        products.append(later.error_products(data))
        later_shares = _best_shares(products[1], shares, sampler.take(later.rows))
    learner = BlendLearner(forest.learner, process.learner, shares, later_shares)
    errors = np.sqrt(np.diagonal(products, axis1=2, axis2=3))
    return BlendFitting(learner, forest, process, held_out, forward, errors)


def _best_shares(products: Floats, priors: Floats, rows: Sampler) -> Floats:
    """The process's shares that minimise squared error plus a ridge penalty toward `priors`."""
    forest, both, process = products[:, 0, 0], products[:, 0, 1], products[:, 1, 1]
    penalty = np.minimum(forest, process) * PRIOR_GROUPS / max(rows.group_count, 1) + 1e-300
    return np.clip(
        (forest - both + penalty * priors) / (np.maximum(forest - 2 * both + process, 0) + penalty), 0, 1
    )
