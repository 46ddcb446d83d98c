"""Joint scenarios: normal draws that move together as the errors do, put through each row's own quantiles."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ftree_cli.bands.calibration import NORMAL_SCORES, PROBABILITIES
from ftree_cli.data import Floats, Predictors
from ftree_cli.forecasts.decline import Horizon
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.forecasts.totals import Rollup, shared_parts
from ftree_cli.memory import require_memory
from ftree_cli.threads import blocks

COMMON, GROUP, ROW, TAILS = range(4)  # streams of random numbers


def scenarios(
    forecaster: Forecaster, rows: Predictors, history: Floats | None, count: int, seed: int
) -> Iterator[Floats]:
    """(count, points) for each row in turn. Scenario k of one row goes with scenario k of every other."""
    dependence, width = forecaster.dependence, forecaster.model.schema.width
    require_memory(200 * count * max(width, forecaster.schema.width), f"{count:,} samples")
    endless = replace(forecaster.horizon, economic_limit=None)
    rates = replace(forecaster, levels=PROBABILITIES.tolist(), cumulative=False, horizon=endless)

    def draws(stream: int, index: int) -> Floats:
        random = np.random.default_rng([seed, stream, index])
        return random.standard_normal((count, len(dependence.loadings) + width))

    by_all, of_tails = draws(COMMON, 0), draws(TAILS, 0)[:, :1]
    tailless = replace(forecaster, horizon=Horizon())
    for block in blocks(len(rows.ids), forecaster.chunk_rows // len(PROBABILITIES) + 1):
        chunk = rows.take(np.arange(block.start, block.stop))
        seen = (
            np.full((len(chunk.ids), forecaster.history_schema.width), np.nan)
            if history is None
            else history[block]
        )
        quantiles = rates.forecast(chunk, None if history is None else seen)[1]
        common, of_group = (part.mean(axis=-1) for part in shared_parts(tailless, chunk, seen))
        for own, row in enumerate(range(block.start, block.stop)):
            group = row if rows.groups is None else int(rows.groups[row])
            local = np.sqrt(of_group) * draws(GROUP, group) + np.sqrt(1 - of_group) * draws(ROW, row)
            normal = np.sqrt(common[own]) * by_all + np.sqrt(1 - common[own]) * local
            yield _curves(forecaster, quantiles[:, own], seen[own], normal, of_tails)


def total_scenarios(of_rows: Iterator[Floats], rollup: Rollup, count: int) -> Floats:
    """(totals, count, points)"""
    shape = len(rollup.names), count, rollup.schema.width
    require_memory(8 * int(np.prod(shape)), f"{count:,} samples of {shape[0]:,} totals")
    sums = np.zeros(shape)
    for row, curves in enumerate(of_rows):
        sums[rollup.members[row]] += rollup.aligned(curves[:, None], np.array([row]))[:, 0]
    return sums


def _curves(
    forecaster: Forecaster, quantiles: Floats, history: Floats, normal: Floats, of_tails: Floats
) -> Floats:
    update = forecaster.dependence.given(history[None, : forecaster.model.schema.width] * 0)
    factors, noise = np.hsplit(normal, [len(update.loadings[0])])
    smooth = factors @ update.loadings[0]
    scores = (smooth + noise * np.sqrt(update.prior.noise)) / update.narrowing
    found = []
    for part, span in zip(forecaster.parts.values(), forecaster.schema.spans.values(), strict=True):
        # A tail keeps the standing that the curve had at its end.
        end = part.span.stop - 1
        standing = smooth[:, end, None] / max(float(np.linalg.norm(update.loadings[0, :, end])), 1e-300)
        shares = part.tail.common_shares(cumulative=False) if part.tail else np.empty(0)
        own = np.c_[scores[:, part.span], np.sqrt(1 - shares) * standing + np.sqrt(shares) * of_tails]
        places = np.interp(own, NORMAL_SCORES, np.arange(len(NORMAL_SCORES)))
        below, points = (
            np.minimum(places.astype(np.int64), len(NORMAL_SCORES) - 2),
            np.arange(span.start, span.stop),
        )
        low, high = quantiles[below, points], quantiles[below + 1, points]
        rates = low + (places - below) * (high - low)
        found.append(part.ended(part.totals(rates), rates, ~np.isnan(part.observed(history))))
    return np.hstack(found)
