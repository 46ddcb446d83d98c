"""A Gaussian process as fields of the model file. Its training rows are stored elsewhere."""

import dataclasses
from typing import Any

import numpy as np
from msgspec import Struct

from ftree_cli.data import Dataset, Floats
from ftree_cli.models.process import ProcessLearner
from ftree_cli.models.process_targets import Components
from ftree_cli.processes.covariance import BENDS
from ftree_cli.processes.encoding import Encoding
from ftree_cli.processes.posterior import Posterior
from ftree_cli.store.fields import Fields, record_fields, require


class StoredProcess(Struct):
    encoding: Encoding
    components: Components
    posteriors: tuple[Posterior, ...]
    held_out_scores: Floats


def fields_of(learner: ProcessLearner) -> Fields:
    return {
        "encoding": record_fields(learner.encoding),
        "components": record_fields(learner.components),
        "posteriors": [record_fields(posterior) for posterior in learner.posteriors],
        "held_out_scores": record_fields(learner.held_out_scores),
    }


def learner_from(stored: StoredProcess, whole: Dataset) -> ProcessLearner:
    encoding, components, posteriors = stored.encoding, stored.components, stored.posteriors
    require(all(map(_is_finite, (encoding, components, *posteriors))), "the process lacks a number")
    _check_encoding(encoding, len(whole.predictors.columns))
    for posterior in posteriors:
        _check_posterior(posterior, encoding, len(whole.predictors.values))
    scale = components.scale
    count, width = sum(each.coefficients.shape[1] for each in posteriors), whole.schema.width
    require(
        count
        and components.directions.shape == (count, width)
        and stored.held_out_scores.shape == (len(whole.predictors.values), count)
        and _have_shape((width,), components.mean, components.units, *dataclasses.astuple(scale))
        and (components.units > 0).all()
        and ((scale.tops >= 0) & (scale.tops < 100)).all(),
        "the components of the process do not fit the responses",
    )
    return ProcessLearner(whole, encoding, components, posteriors, stored.held_out_scores)


def _check_encoding(encoding: Encoding, predictors: int) -> None:
    indices = encoding.numbers, encoding.gappy, encoding.categories
    count, width = encoding.numbers.size, sum(each.size for each in indices)
    require(
        all(each.ndim == 1 and (each < predictors).all() for each in indices)
        and _have_shape((count,), encoding.centres, encoding.widths, encoding.means, encoding.deviations)
        and encoding.levels.shape == encoding.categories.shape
        and encoding.averages.shape == (width,)
        and encoding.regressions.shape == (count, width)
        and (np.minimum(encoding.widths, encoding.deviations) > 0).all(),
        "the features of the process do not fit the predictors",
    )


def _check_posterior(posterior: Posterior, encoding: Encoding, rows: int) -> None:
    covariance, partition, width = posterior.covariance, posterior.partition, len(encoding.averages)
    require(
        covariance.warps.shape == (BENDS, len(encoding.numbers))
        and _have_shape((width,), covariance.smooth_scales, covariance.rough_scales, covariance.slopes)
        and min(covariance.smooth_variance, covariance.rough_variance, covariance.noise) > 0
        and covariance.group_noise >= 0,
        "a covariance of the process does not fit its features",
    )
    cells, inducing = partition.thresholds.size + 1, posterior.inducing
    targets = posterior.coefficients.size // rows
    require(
        cells.bit_count() == 1
        and partition.thresholds.ndim == inducing.ndim == 1
        and partition.directions.shape == (cells - 1, width)
        and posterior.cells.shape == (rows,)
        and posterior.coefficients.shape == (rows, targets)
        and posterior.inducing_coefficients.shape == (cells, len(inducing), targets)
        and (posterior.cells < cells).all()
        and (inducing < rows).all(),
        "the coefficients of the process do not fit its training rows",
    )


def _have_shape(shape: tuple[int, ...], *arrays: Any) -> bool:
    return all(array.shape == shape for array in arrays)


def _is_finite(record: Any) -> bool:
    if dataclasses.is_dataclass(record):
        return all(_is_finite(getattr(record, field.name)) for field in dataclasses.fields(record))
    return bool(np.isfinite(record).all())
