"""A model's held-out errors, its domain and its fingerprint, as fields of the model file."""

import math
from typing import Any

import numpy as np

from ftree_cli.bands.calibration import Calibration
from ftree_cli.bands.dependence import Dependence
from ftree_cli.bands.domain import Domain
from ftree_cli.data import Schema
from ftree_cli.forecasts.familiarity import FINGERPRINT_BITS
from ftree_cli.forecasts.response import KNOWN_SHARES
from ftree_cli.models.learner import Learner
from ftree_cli.models.model import HeldOutErrors, Model, ResponseBands, Scores
from ftree_cli.store.fields import Fields, numbers, require, unpack
from ftree_cli.store.records import record_fields, record_from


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
        "dependence": record_fields(errors.dependence),
        "domain": record_fields(model.domain),
        "fingerprint": record_fields(model.fingerprint),
    }


def model_from(document: Fields, learner: Learner) -> Model:
    schema, fingerprint = learner.schema, document["fingerprint"]
    scores = {validation: _scores_from(fields) for validation, fields in document["validation"].items()}
    bands = {name: _bands_from(fields) for name, fields in document["bands"].items()}
    domain = record_from(Domain, document["domain"])
    _try_out(schema, domain, bands)
    dependence = document["dependence"] and _dependence_from(document["dependence"], schema)
    arg_step, latest_date = (_optional_number(document[name], name) for name in ("arg_step", "latest_date"))
    require(arg_step is None or arg_step > 0, "arg_step must be above 0")
    mark = None if fingerprint is None else unpack(fingerprint, (FINGERPRINT_BITS,)).astype(np.int64)
    return Model(
        schema, learner, HeldOutErrors(scores, bands, latest_date, dependence), domain, mark, arg_step
    )


def _bands_from(fields: Fields) -> ResponseBands:
    totals = (
        record_from(Calibration, fields[view]) if fields[view] else None for view in ("cumulative", "summed")
    )
    pointwise = record_from(Calibration, fields["pointwise"])
    factors = unpack(fields["after_history"], tuple(fields["after_history"]["shape"]))
    require(
        factors.shape in ((0, 0), (2, len(KNOWN_SHARES))), "the bands after a history have the wrong shape"
    )
    return ResponseBands(bool(fields["never_negative"]), factors, pointwise, *totals)


def _dependence_from(fields: Fields, schema: Schema) -> Dependence:
    found = record_from(Dependence, fields)
    require(
        found.units.shape == found.noise.shape == found.loadings.shape[1:] == (schema.width,)
        and np.isfinite(found.loadings).all()
        and (found.noise > 0).all()
        and found.ridge >= 0,
        "the dependence does not fit the responses",
    )
    return found


def _scores_from(fields: Fields) -> Scores:
    return {
        response: {metric: math.nan if value is None else value + 0.0 for metric, value in found.items()}
        for response, found in fields.items()
    }


def _optional_number(value: Any, what: str) -> float | None:
    return None if value is None else numbers([value], what).item()


def _try_out(schema: Schema, domain: Domain, bands: dict[str, ResponseBands]) -> None:
    """Arrays that do not fit together raise here, where that is reported as damage."""
    rows = np.zeros((2, len(schema.columns)))
    with np.errstate(all="ignore"):
        excess = domain.excess(rows)
        require(domain.is_far(rows).shape[1:] == domain.missing_share.shape, "the domain has the wrong shape")
        for name, own in bands.items():
            forecasts = np.zeros((2, len(schema.grids[name])))
            for calibration in filter(None, (own.pointwise, own.cumulative, own.summed)):
                offsets = calibration.offsets(rows, excess, forecasts, np.ones(2, bool), [0.9])
                require(offsets.shape[1:] == forecasts.shape, f"the bands of {name} have the wrong shape")
