"""Curves that are predictors: the form that each took, and which stretches of it matter."""

import logging
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import CurvePredictor, Ints, Schema
from ftree_cli.models.learner import Importance
from ftree_cli.tables.writer import Cells, Columns
from ftree_cli.wording import quoted

log = logging.getLogger(__name__)

MOST_STRETCHES = 12


def log_curve_predictors(schema: Schema) -> None:
    for curve in schema.curves:
        log.info(f"Validation chose the form of the curve {quoted(curve.name)}: {curve.summary}")


class Stretches(NamedTuple):
    """One curve's stretches, in the order of t."""

    curve: CurvePredictor
    parts: slice  # of the importance's values
    firsts: Ints  # points of the curve's grid
    lasts: Ints


@dataclass(frozen=True)
class ColumnSets:
    """The sets of columns that get one importance: a table's column, or a curve's stretch or components."""

    bounds: Ints  # as `Schema.input_bounds`
    curves: list[Stretches]

    @classmethod
    def of(cls, schema: Schema) -> Self:
        starts: list[int] = []
        curves = []
        for columns in schema.inputs.values():
            if (curve := schema.columns[columns.start].curve) is None:
                starts.append(columns.start)
                continue
            anchors = curve.anchors
            count = min(len(anchors), MOST_STRETCHES)
            cuts = np.arange(count) * len(anchors) // count
            firsts = np.r_[0, (anchors[cuts[1:] - 1] + anchors[cuts[1:]]) // 2 + 1]
            parts = slice(len(starts), len(starts) + count)
            curves.append(Stretches(curve, parts, firsts, np.r_[firsts[1:], len(curve.grid)] - 1))
            starts += (columns.start + cuts).tolist() + list(columns[len(anchors) :][:1])
        return cls(np.array([*starts, len(schema.columns)]), curves)


def stretch_table(importance: Importance, sets: ColumnSets) -> Columns:
    """`relative` is a share of the curve's most important stretch."""
    rows = []
    for curve, parts, firsts, lasts in sets.curves:
        t, values = curve.grid.column(), importance.values[parts]
        relative = values / values.max() if values.max() > 0 else np.zeros(len(values))
        rows += [(curve.name, *row) for row in zip(t[firsts], t[lasts], values, relative, strict=True)]
    names, firsts_t, lasts_t, found, shares = zip(*rows, strict=True)
    are_numbers = all(each.curve.grid.kind == "number" for each in sets.curves)
    table: dict[str, Cells] = {"predictor": names}
    for header, times in (("from", firsts_t), ("to", lasts_t)):
        table[header] = np.array(times) if are_numbers else list(map(str, times))
    table |= {"importance": np.array(found), "relative": np.array(shares)}
    if (errors := importance.standard_error) is not None:
        table["standard_error"] = np.concatenate([errors[each.parts] for each in sets.curves])
    return table
