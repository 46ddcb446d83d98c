"""A model's held-out errors, its domain and its fingerprint, as fields of the model file."""

import math

import numpy as np
from msgspec import Struct

from ftree_cli.bands.domain import Domain
from ftree_cli.bands.error_covariance import ErrorCovariance
from ftree_cli.data import Floats, Schema
from ftree_cli.forecasts.familiarity import FINGERPRINT_BITS
from ftree_cli.forecasts.response import KNOWN_SHARES
from ftree_cli.models.learner import Learner
from ftree_cli.models.model import HeldOutErrors, Model, ResponseBands, Scores
from ftree_cli.store.fields import Fields, Positive, read, record_fields, require


class _StoredErrors(Struct):
    arg_step: Positive | None
    validation: dict[str, dict[str, dict[str, float | None]]]
    latest_date: float | None
    bands: dict[str, ResponseBands]
    covariance: ErrorCovariance | None
    domain: Domain
    fingerprint: Floats | None


def error_fields(model: Model) -> Fields:
    errors = model.errors
    assert errors is not None, "only a fit saves a model"
    return {
        "arg_step": model.arg_step,
        "validation": {
            validation: {
                response: {metric: value if math.isfinite(value) else None for metric, value in found.items()}
                for response, found in scores.items()
            }
            for validation, scores in errors.scores.items()
        },
        "latest_date": errors.latest_date,
        "bands": {name: record_fields(bands) for name, bands in errors.bands.items()},
        "covariance": record_fields(errors.covariance),
        "domain": record_fields(model.domain),
        "fingerprint": record_fields(model.fingerprint),
    }


def model_from(document: Fields, learner: Learner) -> Model:
    schema, stored = learner.schema, read(_StoredErrors, document)
    _try_out(schema, stored.domain, stored.bands)
    if stored.covariance:
        _check_covariance(stored.covariance, schema)
    mark = (
        None if stored.fingerprint is None else stored.fingerprint.reshape(FINGERPRINT_BITS).astype(np.int64)
    )
    scores = {validation: _scores_from(fields) for validation, fields in stored.validation.items()}
    errors = HeldOutErrors(scores, stored.bands, stored.latest_date, stored.covariance)
    return Model(schema, learner, errors, stored.domain, mark, stored.arg_step)


def _check_covariance(found: ErrorCovariance, schema: Schema) -> None:
    require(
        found.units.shape == found.noise.shape == found.loadings.shape[1:] == (schema.width,)
        and np.isfinite(found.loadings).all()
        and (found.noise > 0).all()
        and found.ridge >= 0,
        "the covariance does not fit the responses",
    )


def _scores_from(fields: Fields) -> Scores:
    return {
        response: {metric: math.nan if value is None else value for metric, value in found.items()}
        for response, found in fields.items()
    }


def _try_out(schema: Schema, domain: Domain, bands: dict[str, ResponseBands]) -> None:
    """Arrays that do not fit together raise here, where that is reported as damage."""
    rows = np.zeros((2, len(schema.columns)))
    with np.errstate(all="ignore"):
        excess = domain.excess(rows)
        require(domain.is_far(rows).shape[1:] == domain.missing_share.shape, "the domain has the wrong shape")
        for name, own in bands.items():
            fits = own.after_history.shape in ((0, 0), (2, len(KNOWN_SHARES)))
            require(fits, "the bands after a history have the wrong shape")
            forecasts = np.zeros((2, len(schema.grids[name])))
            for calibration in filter(None, (own.pointwise, own.cumulative, own.summed)):
                offsets = calibration.offsets(rows, excess, forecasts, np.ones(2, bool), [0.9])
                require(offsets.shape[1:] == forecasts.shape, f"the bands of {name} have the wrong shape")
