"""Joint scenarios from a Gaussian copula: correlated normal draws, mapped through each row's quantiles."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import chain

import numpy as np

from ftree_cli.bands.calibration import PROBABILITIES
from ftree_cli.bands.copula import at_scores
from ftree_cli.bands.error_covariance import Update
from ftree_cli.data import Floats, Ints, Predictors
from ftree_cli.forecasts.decline import Horizon
from ftree_cli.forecasts.forecaster import Batch, Forecaster
from ftree_cli.forecasts.totals import Rollup, shared_parts
from ftree_cli.memory import require_memory
from ftree_cli.threads import blocks, map_in_order

COMMON, GROUP, ROW, TAILS = range(4)  # streams of random numbers
CELLS_PER_TASK = 100_000


def scenarios(
    forecaster: Forecaster, rows: Predictors, history: Floats | None, count: int, seed: int
) -> Iterator[Floats]:
    """(count, points) for each row in turn. Scenario k of one row goes with scenario k of every other."""
    covariance, width = forecaster.covariance, forecaster.model.schema.width
    require_memory(200 * count * max(width, forecaster.schema.width), f"{count:,} samples")
    endless = replace(forecaster.horizon, economic_limit=None)
    rates = replace(forecaster, levels=PROBABILITIES.tolist(), cumulative=False, horizon=endless)

    def draws(stream: int, index: int) -> Floats:
        random = np.random.default_rng([seed, stream, index])
        return random.standard_normal((count, len(covariance.loadings) + width))

    by_all, of_tails = draws(COMMON, 0), draws(TAILS, 0)[:, :1]
    tailless = replace(forecaster, horizon=Horizon())
    # Neighbouring rows often share their group.
    by_group = lru_cache(maxsize=forecaster.jobs + 1)(lambda group: draws(GROUP, group))

    def of_batch(numbers: Ints, batch: Batch) -> Iterator[Floats]:
        quantiles = rates.completed(batch).quantiles.transpose(1, 0, 2)
        unseen = np.full((len(numbers), forecaster.history_schema.width), np.nan)
        seen = unseen if batch.history is None else batch.history
        common, of_group = (part.mean(axis=-1) for part in shared_parts(tailless, batch.rows, seen))

        def normal_draws(row: int, common_share: float) -> Floats:
            normal = draws(ROW, row)
            normal *= np.sqrt((1 - common_share) * (1 - of_group))
            if of_group:
                group = row if rows.groups is None else int(rows.groups[row])
                normal += np.sqrt((1 - common_share) * of_group) * by_group(group)
            normal += np.sqrt(common_share) * by_all
            return normal

        def of_rows(own: slice) -> Floats:
            normal = np.array(list(map(normal_draws, numbers[own].tolist(), common[own], strict=True)))
            update = covariance.given(np.where(np.isnan(seen[own, :width]), np.nan, 0.0))
            return _curves(forecaster, quantiles[own], seen[own], update, normal, of_tails)

        tasks = blocks(len(numbers), CELLS_PER_TASK // (count * forecaster.schema.width) + 1)
        return map_in_order(of_rows, tasks, forecaster.jobs)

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
    """(rows, samples, points), from standard `normal` draws for the factors and then for the points."""
    loadings = update.loadings[update.patterns]
    factors, noise = np.dsplit(normal, [loadings.shape[1]])
    smooth = factors @ loadings
    scores = noise * np.sqrt(update.prior.noise)
    scores += smooth
    scores *= 1 / update.narrowing[:, None]
    found = []
    for part, span in zip(forecaster.parts.values(), forecaster.schema.spans.values(), strict=True):
        own = scores[..., part.span]
        if part.tail:  # it keeps the normal score that the smooth part of the error had at the last point
            end, shares = slice(part.span.stop - 1, part.span.stop), part.tail.common_shares(cumulative=False)
            deviations = np.linalg.norm(loadings[..., end], axis=1, keepdims=True)
            standing = smooth[..., end] / np.maximum(deviations, 1e-300)
            own = np.dstack([own, np.sqrt(1 - shares) * standing + np.sqrt(shares) * of_tails])
        rates = at_scores(quantiles[..., span], own)
        totals = part.totals(rates.reshape(-1, rates.shape[-1])).reshape(rates.shape)
        found.append(part.ended(totals, rates, ~np.isnan(part.observed(history))[:, None]))
    return found[0] if len(found) == 1 else np.dstack(found)
