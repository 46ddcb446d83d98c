"""The forecasts of a Cox model: relative hazards and survival curves."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ftree_cli.data import Grid, Predictors, Schema
from ftree_cli.forecasts.forecaster import CHUNK_CELLS, Forecast, Forecaster
from ftree_cli.models.survival import BaselineHazard
from ftree_cli.threads import blocks


def hazard_schema(schema: Schema) -> Schema:
    """The model's response is named after the time column, which would mislabel a hazard."""
    (grid,) = schema.grids.values()
    return replace(schema, grids={"relative_hazard": grid})


def survival_schema(schema: Schema, times: Sequence[float]) -> Schema:
    return replace(schema, grids={"survival": Grid("number", np.array(times))})


def survival_curves(
    forecaster: Forecaster, baseline: BaselineHazard, rows: Predictors, times: Sequence[float]
) -> Iterator[Forecast]:
    hazards = forecaster.forecast(rows).mean[:, 0]
    for block in blocks(len(hazards), CHUNK_CELLS // len(times) + 1):
        curves = baseline.survival(hazards[block], np.array(times))
        yield Forecast.without_bands(block, curves)
