"""Forecasts as tables, written chunk by chunk."""

import itertools
import tempfile
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from ftree_cli.data import Dataset, Floats, Predictors, Schema
from ftree_cli.forecasts.forecaster import CHUNK_CELLS, Forecast, Forecaster
from ftree_cli.models.learner import HeldOut
from ftree_cli.models.trees import TreeLearner
from ftree_cli.reports.layouts import each, point_columns
from ftree_cli.tables.writer import Cells, Coded, Columns, write_table, write_wide
from ftree_cli.threads import blocks


def write_forecasts(
    forecasts: Iterable[Forecast],
    schema: Schema,
    ids: Sequence[str],
    path: str,
    format: str | None = None,
    *,
    levels: Sequence[float] = (),
    long: bool = False,
    threshold: float | None = None,
    jobs: int = 1,
) -> None:
    """Choose the simplest layout that holds everything. `threshold` is the second class's cut-off."""
    grid, *others = schema.grids.values()
    if long or others or (levels and grid.kind != "scalar"):
        write_table(
            (_long(piece, schema, ids, levels) for part in forecasts for piece in part.pieces()), path, format
        )
    elif grid.kind in ("scalar", "class"):
        write_table((_targets(part, schema, ids, levels, threshold) for part in forecasts), path, format)
    else:
        write_wide("t", grid.column(), ids, _by_point(forecasts, len(ids)), path, format, jobs)


def write_held_out(held_out: HeldOut, data: Dataset, path: str, jobs: int) -> None:
    """A row that was never held out has empty cells."""
    ids, forecasts = data.predictors.ids, held_out.forecasts
    if len(forecasts) < len(ids):
        forecasts = np.full((len(ids), data.schema.width), np.nan)
        forecasts[held_out.rows] = held_out.forecasts
    write_forecasts(
        [Forecast.without_bands(slice(0, len(ids)), forecasts)], data.schema, ids, path, jobs=jobs
    )


def per_tree_forecasts(forecaster: Forecaster, learner: TreeLearner, rows: Floats) -> Floats:
    """(rows, trees, points)"""
    return forecaster.finish(learner.predict_per_tree(rows, forecaster.jobs))


def per_tree_table(forecaster: Forecaster, learner: TreeLearner, predictors: Predictors) -> Iterator[Columns]:
    size = CHUNK_CELLS // (learner.forest.size * forecaster.schema.width) + 1
    for rows in blocks(len(predictors.ids), size):
        values = per_tree_forecasts(forecaster, learner, predictors.values[rows])
        yield _draws(values, forecaster.schema, predictors.ids[rows], "tree")


def samples_table(samples: Iterable[Floats], schema: Schema, ids: Sequence[str]) -> Iterator[Columns]:
    """`samples` has (samples, points) for each id."""
    pending: list[Floats] = []
    for row, curves in enumerate(samples, 1):
        pending.append(curves)
        if row == len(ids) or len(pending) * curves.size > CHUNK_CELLS // 4:
            yield _draws(np.array(pending), schema, ids[row - len(pending) : row], "sample")
            pending = []


def _draws(values: Floats, schema: Schema, ids: Sequence[str], header: str) -> Columns:
    """`values` is (ids, draws, points). Within an id, rows run by response, then draw, then t."""
    _, draws, width = values.shape
    cells = np.arange(draws * width).reshape(draws, width)
    order = np.concatenate([cells[:, span].ravel() for span in schema.spans.values()])
    points = {
        name: Coded(np.tile(column.codes[order % width], len(values)), column.labels)
        for name, column in point_columns(schema, 1).items()
    }
    return {
        "id": each(ids, draws * width),
        "response": points["response"],
        header: np.tile(order // width + 1, len(values)),
        "t": points["t"],
        "value": values.reshape(len(values), -1)[:, order].ravel(),
    }


def _long(forecast: Forecast, schema: Schema, ids: Sequence[str], levels: Sequence[float]) -> Columns:
    rows, width = forecast.mean.shape
    keys = {"id": each(ids[forecast.rows], width), **point_columns(schema, rows)}
    columns = {**keys, "mean": forecast.mean.ravel(), **_quantile_columns(forecast, levels)}
    if forecast.is_observed is None or forecast.is_extrapolated is None:
        return columns
    sources = np.where(forecast.is_observed, 0, 1 + forecast.is_extrapolated).astype(np.int32)
    return columns | {"source": Coded(sources.ravel(), ["observed", "forecast", "extrapolated"])}


def _targets(
    forecast: Forecast, schema: Schema, ids: Sequence[str], levels: Sequence[float], threshold: float | None
) -> Columns:
    (grid,) = schema.grids.values()
    columns: dict[str, Cells] = {"id": ids[forecast.rows], "prediction": forecast.mean[:, 0]}
    if grid.kind == "class":
        best = forecast.mean.argmax(axis=1) if threshold is None else forecast.mean[:, 1] >= threshold
        is_known = ~np.isnan(forecast.mean[:, 0])
        columns["prediction"] = Coded(np.where(is_known, best, len(grid)), [*grid.labels, ""])
        columns |= {f"p_{label}": forecast.mean[:, k] for k, label in enumerate(grid.labels)}
    return columns | _quantile_columns(forecast, levels)


def _quantile_columns(forecast: Forecast, levels: Sequence[float]) -> dict[str, Cells]:
    return {f"q{level}": values.ravel() for level, values in zip(levels, forecast.quantiles, strict=True)}


def _by_point(forecasts: Iterable[Forecast], rows: int) -> Iterator[Floats]:
    """Blocks of (points, rows). The first line needs every row, so earlier chunks wait in a scratch file."""
    forecasts = iter(forecasts)
    first = next(forecasts)
    width = first.mean.shape[1]
    if first.rows.stop == rows:
        yield first.mean.T
        return
    with tempfile.TemporaryFile() as scratch:
        chunks = []
        for forecast in itertools.chain([first], forecasts):
            scratch.write(np.ascontiguousarray(forecast.mean.T).data)
            chunks.append(forecast.rows)
        for points in blocks(width, CHUNK_CELLS // rows + 1):
            block = np.empty((points.stop - points.start, rows))
            for chunk in chunks:
                size = chunk.stop - chunk.start
                scratch.seek(8 * (chunk.start * width + points.start * size))
                block[:, chunk] = np.frombuffer(scratch.read(8 * len(block) * size)).reshape(-1, size)
            yield block
