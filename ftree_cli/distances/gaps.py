"""Which curves are compared as observed, and which are completed first."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ftree_cli.data import Floats, Response
from ftree_cli.distances.names import GEOMETRIC_METRICS
from ftree_cli.distances.tiles import Comparison, Measure
from ftree_cli.threads import blocks

if TYPE_CHECKING:
    from ftree_cli.curves.description import Description

log = logging.getLogger(__name__)

# A pair that shares this much of the grid is rescaled as in R, which errs by about 5% on real curves with
# points removed. With less, that error grows quickly, and completing the curves about halves it.
ENOUGH_OVERLAP = 0.75
ROWS_PER_BLOCK = 256


@dataclass(frozen=True)
class Completer:
    """Fills gaps for a metric. The known curves alone set the description, which is fitted on first use."""

    known: Response
    metric: str
    jobs: int

    def prepared(self, curves: Comparison, new: Response | None) -> tuple[Comparison, Comparison | None]:
        """The curves to measure, and their completions if some pairs share too little.

        `curves` compares the known curves with `new`, or else with themselves.
        """
        left, name = new or self.known, f"{self.known.name}{' (new curves)' if new else ''}"
        is_geometric = self.metric in GEOMETRIC_METRICS
        if left.records is not None or self.known.records is not None:
            if left.records is not None or not is_geometric:
                extent = " from their first record to their last" if is_geometric else ""
                log.info("%s: times are irregular, so the curves are completed%s.", name, extent)
            return self._completed(curves, new), None
        if is_geometric or not curves.has_gaps or not (count := _pairs_sharing_little(curves)):
            return curves, None
        pairs = len(curves.left) * len(curves.right) if new else math.comb(len(curves.right), 2)
        message = "%s: curves are completed for %s of %s pairs, which share under %d%% of the points."
        log.info(message, name, f"{count:,}", f"{pairs:,}", 100 * ENOUGH_OVERLAP)
        return curves, self._completed(curves, new)

    def _completed(self, curves: Comparison, new: Response | None) -> Comparison:
        right = self._known_values
        return replace(curves, left=self._values(new).view() if new else right, right=right)

    @cached_property
    def _known_values(self) -> Floats:
        return self._values(self.known)

    @cached_property
    def _description(self) -> Description:
        from ftree_cli.curves.description import Description
        from ftree_cli.sampling import Sampler

        count = len(self.known.values)
        return Description.fit(self._described(self.known), Sampler(np.arange(count), count), jobs=self.jobs)

    def _described(self, response: Response) -> Response:
        """An expected value is hardly ever 0, so `binary` completes the on and off pattern."""
        if self.metric != "binary":
            return response
        records = response.records and replace(response.records, values=np.sign(response.records.values) ** 2)
        return replace(response, values=np.sign(response.values) ** 2, records=records)

    def _values(self, response: Response) -> Floats:
        is_known, is_geometric = ~np.isnan(response.values), self.metric in GEOMETRIC_METRICS
        if response.records is None and (is_geometric or is_known.all()):
            return response.values
        values = self._description.expected(self._described(response))
        if self.metric == "binary":
            values = (values > 0.5).astype(np.float64)
        elif np.nanmin(self.known.values) >= 0:
            np.maximum(values, 0.0, out=values, where=~(response.values < 0))
        if response.records is None:
            np.copyto(values, response.values, where=is_known)  # to the last digit
        if is_geometric:  # these compare curves of any length, so none is made longer
            has_begun = np.logical_or.accumulate(is_known, axis=1)
            values[~(has_begun & np.logical_or.accumulate(is_known[:, ::-1], axis=1)[:, ::-1])] = np.nan
        values[~is_known.any(axis=1)] = np.nan
        return values


def by_overlap(metric: Callable[[Comparison], Measure], curves: Comparison, whole: Comparison) -> Measure:
    """Measure a pair on the points that it shares if those are enough, and else as whole curves."""
    observed, completed, overlap = metric(curves), metric(whole), curves.overlap()

    def measure(rows: slice, columns: slice) -> Floats:
        is_enough = np.greater_equal(overlap(rows, columns), ENOUGH_OVERLAP)
        return np.where(is_enough, observed(rows, columns), completed(rows, columns))

    return measure


def _pairs_sharing_little(curves: Comparison) -> int:
    overlap, count = curves.overlap(), 0
    for rows in blocks(len(curves.left), ROWS_PER_BLOCK):
        is_little = ~np.greater_equal(overlap(rows, slice(None)), ENOUGH_OVERLAP)
        count += int((np.triu(is_little, rows.start + 1) if curves.is_square else is_little).sum())
    return count
