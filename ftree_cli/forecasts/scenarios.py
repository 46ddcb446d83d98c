"""Joint scenarios from a Gaussian copula: correlated normal draws, mapped through each row's quantiles."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain

import numpy as np

from ftree_cli.bands.calibration import NORMAL_SCORES, PROBABILITIES
from ftree_cli.bands.dependence import Update
from ftree_cli.data import Floats, Ints, Predictors
from ftree_cli.forecasts.decline import Horizon
from ftree_cli.forecasts.forecaster import Batch, Forecaster
from ftree_cli.forecasts.totals import Rollup, shared_parts
from ftree_cli.memory import require_memory
from ftree_cli.threads import blocks, map_in_order

COMMON, GROUP, ROW, TAILS = range(4)  # streams of random numbers
MOST_KEPT_UPDATES = 64
CELLS_PER_TASK = 200_000
SCORE_STEPS = np.diff(NORMAL_SCORES)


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
    # Neighbouring rows often share their group, and many rows their observed points.
    by_group = lru_cache(maxsize=forecaster.jobs + 1)(lambda group: draws(GROUP, group))
    update_for = lru_cache(maxsize=MOST_KEPT_UPDATES)(
        lambda is_gap: dependence.given(np.where(np.frombuffer(is_gap, bool), np.nan, 0.0)[None])
    )

    def of_batch(numbers: Ints, batch: Batch) -> Iterator[list[Floats]]:
        quantiles = rates.completed(batch).quantiles.transpose(1, 0, 2).copy()
        unseen = np.full((len(numbers), forecaster.history_schema.width), np.nan)
        seen = unseen if batch.history is None else batch.history
        common, of_group = (part.mean(axis=-1) for part in shared_parts(tailless, batch.rows, seen))

        def of_row(own: int) -> Floats:
            row = int(numbers[own])
            local = draws(ROW, row)
            if of_group:
                group = row if rows.groups is None else int(rows.groups[row])
                local = np.sqrt(of_group) * by_group(group) + np.sqrt(1 - of_group) * local
            normal = np.sqrt(common[own]) * by_all + np.sqrt(1 - common[own]) * local
            update = update_for(np.isnan(seen[own, :width]).tobytes())
            return _curves(forecaster, quantiles[own], seen[own], update, normal, of_tails)

        tasks = blocks(len(numbers), CELLS_PER_TASK // (count * forecaster.schema.width) + 1)
        return map_in_order(lambda task: [*map(of_row, range(task.start, task.stop))], tasks, forecaster.jobs)

    for numbers, batch in rates.batches(rows, history, forecaster.chunk_rows // len(PROBABILITIES) + 1):
        yield from chain.from_iterable(of_batch(numbers, batch))


def total_scenarios(of_rows: Iterator[Floats], rollup: Rollup, count: int) -> Floats:
    """(totals, count, points)"""
    shape = len(rollup.names), count, rollup.schema.width
    require_memory(8 * int(np.prod(shape)), f"{count:,} samples of {shape[0]:,} totals")
    sums = np.zeros(shape)
    for row, curves in enumerate(of_rows):
        sums[rollup.members[row]] += rollup.aligned(curves[:, None], np.array([row]))[:, 0]
    return sums


def _curves(
    forecaster: Forecaster,
    quantiles: Floats,
    history: Floats,
    update: Update,
    normal: Floats,
    of_tails: Floats,
) -> Floats:
    """One row's scenarios, from standard `normal` draws for its factors and then for its points."""
    factors, noise = np.hsplit(normal, [len(update.loadings[0])])
    smooth = factors @ update.loadings[0]
    scores = (smooth + noise * np.sqrt(update.prior.noise)) / update.narrowing
    found = []
    for part, span in zip(forecaster.parts.values(), forecaster.schema.spans.values(), strict=True):
        # A tail keeps the normal score that the smooth part of the error had at the last point.
        end = part.span.stop - 1
        standing = smooth[:, end, None] / max(float(np.linalg.norm(update.loadings[0, :, end])), 1e-300)
        shares = part.tail.common_shares(cumulative=False) if part.tail else np.empty(0)
        own = np.c_[scores[:, part.span], np.sqrt(1 - shares) * standing + np.sqrt(shares) * of_tails]
        # Counting the scores passed vectorises, and is several times quicker than a binary search.
        below = (own >= NORMAL_SCORES[1:-1, None, None]).sum(axis=0, dtype=np.uint8).astype(np.int64)
        above = np.clip((own - NORMAL_SCORES.take(below)) / SCORE_STEPS.take(below), 0.0, 1.0)
        cells = below * quantiles.shape[1] + np.arange(span.start, span.stop)
        low, high = quantiles.take(cells), quantiles[1:].take(cells)
        rates = low + above * (high - low)
        found.append(part.ended(part.totals(rates), rates, ~np.isnan(part.observed(history))))
    return np.hstack(found)
