"""Forecasts for a saved model's own training rows, as if it had not seen them."""

import numpy as np

from ftree_cli.data import Bools, Floats, Ints, Predictors
from ftree_cli.models import gaps
from ftree_cli.models.blend import BlendLearner, mixed
from ftree_cli.models.learner import Learner
from ftree_cli.models.tree_fitting import refitting
from ftree_cli.models.tree_validation import FOLDS
from ftree_cli.models.trees import TreeLearner
from ftree_cli.sampling import Fold, Sampler


def training_places(learner: Learner, rows: Predictors) -> Ints:
    """The training row with each row's id, or -1. Without ids, the predictors must agree too."""
    if learner.training is None:
        return np.full(len(rows.ids), -1)
    training = learner.training.predictors
    known = {name: place for place, name in enumerate(training.ids)}
    places = np.array([known.get(name, -1) for name in rows.ids])
    if training.id_column is not None and rows.id_column is not None:
        return places
    return np.where(_is_same(training.values[places], rows.values), places, -1)


def unseen_forecasts(learner: Learner, places: Ints, rows: Floats, jobs: int) -> Floats:
    """For the training rows at `places`, whose predictors are now `rows`. NaN if none can be left out."""
    if isinstance(learner, BlendLearner):
        by_process = _by_process(learner, places, rows, jobs)
        forecasts = mixed(
            _by_trees(learner.forest, places, rows, jobs), by_process, learner.shares, learner.schema
        )
    else:
        assert isinstance(learner, TreeLearner)
        forecasts = _by_trees(learner, places, rows, jobs)
    is_made = ~np.isnan(forecasts).any(axis=1)
    forecasts[is_made] = gaps.apply_smoothers(forecasts[is_made], learner.smoothers, learner.schema)
    return forecasts


def _by_process(learner: BlendLearner, places: Ints, rows: Floats, jobs: int) -> Floats:
    """In closed form for rows whose predictors are as they were, and for the others by fitting on folds."""
    process, forecasts = learner.process, np.full((len(places), learner.schema.width), np.nan)
    is_same = _is_same(learner.training.predictors.values[places], rows)
    if is_same.any():
        forecasts[is_same] = process.components.outcomes(process.held_out_scores[places[is_same]])
    pending = np.flatnonzero(np.isnan(forecasts[:, 0]))
    for fold, own in _folds(learner.forest, places[pending]):
        forecasts[pending[own]] = process.refitted(fold.training, jobs).predict(rows[pending[own]], jobs)
    return forecasts


def _is_same(first: Floats, second: Floats) -> Bools:
    return np.asarray(np.isclose(first, second, atol=0, equal_nan=True).all(axis=1))


def _by_trees(learner: TreeLearner, places: Ints, rows: Floats, jobs: int) -> Floats:
    if not learner.is_single:
        values = learner.data.predictors.values.copy()
        values[places] = rows
        return learner.averager.predict_out_of_bag(values, jobs, places)
    forecasts = np.full((len(places), learner.schema.width), np.nan)
    if fitting := refitting(learner, jobs):
        for fold, own in _folds(learner, places):
            averager = learner.averager_within(fitting.regrown(fold, jobs), fold.training)
            forecasts[own] = averager.predict(rows[own], jobs)
    return forecasts


def _folds(learner: TreeLearner, places: Ints) -> list[tuple[Fold, Ints]]:
    """The folds that hold out any of `places`, and which of them."""
    folds = Sampler.of(learner.data.predictors).folds(FOLDS, np.random.default_rng(learner.settings.seed))
    return [(fold, own) for fold in folds if len(own := np.flatnonzero(np.isin(places, fold.held_out)))]
