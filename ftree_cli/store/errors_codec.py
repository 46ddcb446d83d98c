"""A model's held-out errors, its domain and its fingerprint, as fields of the model file."""

import dataclasses
import math
from typing import Any, TypeVar, get_type_hints

import numpy as np

from ftree_cli.bands.calibration import Calibration
from ftree_cli.bands.domain import Domain
from ftree_cli.data import Floats, Ints, Schema
from ftree_cli.forecasts.familiarity import FINGERPRINT_BITS
from ftree_cli.models.learner import Learner
from ftree_cli.models.model import HeldOutErrors, Model, ResponseBands, Scores
from ftree_cli.store.fields import Fields, numbers, pack, require, unpack

Record = TypeVar("Record")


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
        "bands": {name: _fields_of(bands) for name, bands in errors.bands.items()},
        "domain": _fields_of(model.domain),
        "fingerprint": _fields_of(model.fingerprint),
    }


def model_from(document: Fields, learner: Learner) -> Model:
    schema, fingerprint = learner.schema, document["fingerprint"]
    scores = {validation: _scores_from(fields) for validation, fields in document["validation"].items()}
    bands = {name: _bands_from(fields) for name, fields in document["bands"].items()}
    domain = _record_from(Domain, document["domain"])
    _try_out(schema, domain, bands)
    arg_step, latest_date = (_optional_number(document[name], name) for name in ("arg_step", "latest_date"))
    require(arg_step is None or arg_step > 0, "arg_step must be above 0")
    mark = None if fingerprint is None else unpack(fingerprint, (FINGERPRINT_BITS,)).astype(np.int64)
    return Model(schema, learner, HeldOutErrors(scores, bands, latest_date), domain, mark, arg_step)


def _fields_of(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: _fields_of(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return pack(value) if isinstance(value, np.ndarray) else value


def _record_from(kind: type[Record], fields: Fields) -> Record:
    """A dataclass of arrays, numbers and other such dataclasses, read by its annotations."""

    def read(name: str, hint: Any) -> Any:
        if hint in (Floats, Ints):
            array = unpack(fields[name], tuple(fields[name]["shape"]))
            return array if hint == Floats else _whole(array)
        return numbers([fields[name]], name).item() if hint is float else _record_from(hint, fields[name])

    return kind(**{name: read(name, hint) for name, hint in get_type_hints(kind).items()})


def _whole(array: Floats) -> Ints:
    require(((array >= 0) & (array < 2**31)).all(), "an index is out of range")
    return array.astype(np.int64)


def _bands_from(fields: Fields) -> ResponseBands:
    totals = (
        _record_from(Calibration, fields[view]) if fields[view] else None for view in ("cumulative", "summed")
    )
    pointwise = _record_from(Calibration, fields["pointwise"])
    return ResponseBands(bool(fields["never_negative"]), pointwise, *totals)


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
