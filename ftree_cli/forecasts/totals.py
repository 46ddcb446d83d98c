"""Adds rows' forecasts up, at equal age or by date, with bands that allow for the errors they share."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from ftree_cli.data import Bools, Floats, Grid, Ints, Predictors, Schema
from ftree_cli.errors import FtreeError, UsageError, setting
from ftree_cli.forecasts.forecaster import Forecast, Forecaster
from ftree_cli.memory import require_memory
from ftree_cli.wording import listed

log = logging.getLogger(__name__)

SPREAD_LEVELS = (0.05, 0.95)  # the distance between these quantiles estimates the standard deviation
SPREAD = 2 * NormalDist().inv_cdf(SPREAD_LEVELS[1])


@dataclass(frozen=True)
class Rollup:
    """Which total each row belongs to, and by how many points it is moved along t."""

    names: Sequence[str]
    members: Ints
    schema: Schema  # of the totals
    delays: Ints | None = None

    @classmethod
    def of(cls, schema: Schema, rows: Predictors, labels: Sequence[str] | None, by_calendar: bool) -> Self:
        if classes := [name for name, grid in schema.grids.items() if grid.kind == "class"]:
            raise UsageError(
                f"{setting('total')} adds up numbers and curves, and {classes[0]} holds classes."
            )
        if schema.roles.event:
            raise UsageError(
                f"{setting('total')} adds up numbers and curves, and Cox gives relative hazards."
            )
        names, members = np.unique(labels or ["total"] * len(rows.ids), return_inverse=True)
        if not by_calendar or all(grid.kind == "date" for grid in schema.grids.values()):
            return cls(names.tolist(), members, schema)
        (name, grid), *others = schema.grids.items()
        if not all(np.array_equal(grid.points, other.points) for _, other in others):
            raise UsageError(f"The responses differ in their t. Choose one with {setting('response')}.")
        dates, delays = _calendar(name, grid, rows)
        if late := [rows.ids[row] for row in np.flatnonzero(delays >= len(grid)).tolist()]:
            log.warning(
                f"The total ends with the first row's forecast, before the start of %s. {setting('horizon')} "
                "carries it on.",
                listed(late),
            )
        return cls(names.tolist(), members, replace(schema, grids=dict.fromkeys(schema.grids, dates)), delays)

    def aligned(self, curves: Floats | Bools, rows: Ints) -> Floats:
        """The last two axes are these rows and their points. Before its start a row adds nothing."""
        if self.delays is None:
            return np.asarray(curves, np.float64)
        count = curves.shape[-1] // len(self.schema.grids)
        points, delays = np.arange(curves.shape[-1]), self.delays[rows, None]
        moved = curves[..., np.arange(len(rows))[:, None], np.maximum(points - delays, 0)]
        return np.where(points % count >= delays, moved, 0.0)


def totals(forecaster: Forecaster, rows: Predictors, history: Floats | None, rollup: Rollup) -> Forecast:
    levels, shape = forecaster.levels, (len(rollup.names), rollup.schema.width)
    require_memory(8 * (2 * len(levels) + 12) * shape[0] * shape[1], f"{shape[0]:,} totals")
    mean, sums, own_variance = np.zeros(shape), np.zeros((len(levels) + 2, *shape)), np.zeros(shape)
    unobserved, observed, extrapolated = np.zeros((3, *shape))
    groups = np.arange(len(rows.ids)) if rows.groups is None else rows.groups
    # A team is the rows of one group within one total.
    teams = np.unique(rollup.members * (groups.max() + 1) + groups, return_inverse=True)[1]
    forecaster = replace(forecaster, levels=[*levels, *SPREAD_LEVELS] if levels else ())
    team_squares = _SquaredSums(np.zeros(shape))
    order = np.argsort(teams, kind="stable")
    for chunk, batch in forecaster.batches(rows, history, forecaster.chunk_rows // 4 + 1, order):
        members, seen = rollup.members[chunk], batch.history
        means, quantiles = forecaster.completed(batch)
        is_observed, is_extrapolated = forecaster.marks(len(chunk), seen)
        for total, part in (
            (mean, means),
            (observed, is_observed),
            (unobserved, ~is_observed),
            (extrapolated, is_extrapolated),
        ):
            _add(total, members, rollup.aligned(part, chunk))
        if levels:
            deviations = (quantiles[-1] - quantiles[-2]) / SPREAD
            common, of_group = shared_parts(forecaster, batch.rows, seen)
            parts = [*(quantiles[:-2] - means), deviations, deviations * np.sqrt(common)]
            for total, part in zip(sums, parts, strict=True):
                _add(total, members, rollup.aligned(part, chunk))
            _add(own_variance, members, rollup.aligned(deviations**2 * (1 - common) * (1 - of_group), chunk))
            team_squares.add(
                teams[chunk], members, rollup.aligned(deviations * np.sqrt((1 - common) * of_group), chunk)
            )
    *offsets, deviation_sum, common_sum = sums
    # The total's standard deviation over the sum of its rows'. At 1 the rows are perfectly correlated, and
    # their quantiles add up. Toward 0 the total's distribution becomes normal.
    spread_ratio = np.sqrt(common_sum**2 + team_squares.finished() + own_variance) / np.maximum(
        deviation_sum, 1e-300
    )
    quantiles = np.empty((len(levels), *shape))
    for index, level in enumerate(levels):
        normal = NormalDist().inv_cdf(level) * deviation_sum
        quantiles[index] = mean + spread_ratio * (spread_ratio * offsets[index] + (1 - spread_ratio) * normal)
    for own, span in zip(forecaster.parts.values(), rollup.schema.spans.values(), strict=True):
        if own.bands and own.bands.never_negative:
            quantiles[..., span] = np.maximum(quantiles[..., span], 0.0)
            if own.accumulation:
                quantiles[..., span] = np.maximum.accumulate(quantiles[..., span], axis=-1)
    has_marks = history is not None or forecaster.horizon.end is not None
    marks = ((observed > 0) & (unobserved == 0), extrapolated > 0) if has_marks else ()
    return Forecast(slice(0, shape[0]), mean, quantiles, *marks)


def shared_parts(forecaster: Forecaster, rows: Predictors, history: Floats | None) -> tuple[Floats, Floats]:
    """The share of a row's error variance that is common to all rows, and its group's share of the rest."""
    is_later = forecaster.is_later(rows)
    if history is not None:
        is_later &= np.isnan(history).all(axis=1)  # a history shows its period's drift
    common, of_group = np.empty((len(is_later), forecaster.schema.width)), np.empty(forecaster.schema.width)
    for part, span in zip(forecaster.parts.values(), forecaster.schema.spans.values(), strict=True):
        assert part.bands
        calibration = part.bands.of(part.accumulation.sums if part.accumulation else None)
        common[:, span] = np.where(is_later, calibration.later_share, calibration.common_share)[:, None]
        of_group[span] = calibration.group_share
        if part.tail:
            beyond = common[:, span.start + len(part.grid) : span.stop]
            beyond += (1 - beyond) * part.tail.common_shares(part.accumulation is not None)
    return common, of_group


def _firsts(keys: Ints) -> Ints:
    return np.flatnonzero(np.diff(keys, prepend=-1))


def _add(total: Floats, members: Ints, values: Floats) -> None:
    """Add each row of `values` to its row of `total`. `members` must be sorted."""
    firsts = _firsts(members)
    total[members[firsts]] += np.add.reduceat(values, firsts)


@dataclass
class _SquaredSums:
    """For each total, the sum over its teams of the square of the team's sum. Teams arrive in order."""

    squares: Floats
    team: int = -1  # the latest, which may go on in the next chunk
    member: int = 0
    running: Floats | float = 0.0

    def add(self, teams: Ints, members: Ints, values: Floats) -> None:
        firsts = _firsts(teams)
        sums = np.add.reduceat(values, firsts)
        if teams[0] == self.team:
            sums[0] += self.running
        else:
            self.finished()
        if len(firsts) > 1:
            _add(self.squares, members[firsts[:-1]], sums[:-1] ** 2)
        self.team, self.member, self.running = int(teams[-1]), int(members[-1]), sums[-1]

    def finished(self) -> Floats:
        self.squares[self.member] += self.running**2
        self.running = 0.0
        return self.squares


def _calendar(name: str, grid: Grid, rows: Predictors) -> tuple[Grid, Ints]:
    """The dates of the earliest row's points, and how many points later each row starts."""
    axis, steps = grid.axis, np.diff(grid.points)
    if not (grid.is_curve and axis and axis.unit and np.allclose(steps, steps[0])):
        raise UsageError(
            f"{setting('total')} calendar needs even steps of age in a known unit, which {name} lacks. "
            f"Fit it again with that unit, as in {setting('step')} month."
        )
    if rows.starts is None:
        raise UsageError(
            f"{setting('total')} calendar needs each row's first date. Name it with {setting('start')}."
        )
    if undated := [rows.ids[row] for row in np.flatnonzero(np.isnan(rows.starts)).tolist()]:
        raise FtreeError(
            f"No start date is given for {listed(undated)}. Fill it in, or leave out those rows."
        )
    if axis.unit == "month" and not (grid.points * axis.count % 1).any():
        starts = rows.starts.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) // axis.count
        months = (starts.min() + grid.points) * axis.count
        dates = months.astype(np.int64).astype("datetime64[M]").astype("datetime64[s]").astype(np.float64)
        return Grid("date", dates), np.rint((starts - starts.min()) / steps[0]).astype(np.int64)
    delays = np.rint((rows.starts - rows.starts.min()) / (axis.seconds * steps[0])).astype(np.int64)
    return Grid("date", np.rint(rows.starts.min() + grid.points * axis.seconds)), delays
