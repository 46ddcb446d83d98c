"""Turns a curve into numeric predictors: its form's values at named points, and any component scores."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ftree_cli.curves.description import Description
from ftree_cli.curves.form_choice import chosen_form
from ftree_cli.curves.forms import Form, anchors_on, candidate_forms, weighted_sums
from ftree_cli.data import Bools, Dataset, Floats, Grid, Ints, Predictor, Response
from ftree_cli.sampling import Sampler
from ftree_cli.threads import blocks
from ftree_cli.wording import counted

MOST_COMPONENTS = 20
LEAST_SINGULAR_VALUE = 1e-7  # of the largest; the components below it are rounding error
BLOCK_CELLS = 500_000


@dataclass(frozen=True, eq=False)
class CurveFeatures:
    """Implements `data.CurvePredictor`. Only the choice of `form` depends on the outcomes."""

    name: str
    grid: Grid
    headers: tuple[str, ...]  # of the table's columns that held it, in the grid's order; none for a file
    description: Description
    form: Form
    anchors: Ints
    loadings: dict[Form, Floats]  # (components, anchors), of each form that has component scores

    @classmethod
    def fit(
        cls, curve: Response, headers: tuple[str, ...], data: Dataset, components: bool, seed: int, jobs: int
    ) -> Self:
        """`curve` has a row for each of `data`."""
        grid, known = curve.grid, np.flatnonzero(~np.isnan(curve.values).all(axis=1))
        rows, anchors = data.predictors.take(known), anchors_on(grid)
        description = Description.fit(curve.take(known), Sampler.of(rows), rows.weights, jobs)
        whole = _filled(curve, description)
        form = chosen_form(whole, grid, data, seed, jobs)
        # The raw curve's components keep what another form discards, such as the level.
        scored = [form] if form.is_raw else [form, candidate_forms(grid)[0]]
        loadings = {
            each: _loadings(each.values(whole[known], grid, anchors)) for each in scored if components
        }
        return cls(curve.name, grid, headers, description, form, anchors, loadings)

    @cached_property
    def columns(self) -> tuple[Predictor, ...]:
        title, labels = self.form.title(self.name), _short_labels(self.grid, self.anchors)
        names = [f"{title} at {label}" for label in labels]
        for form, loadings in self.loadings.items():
            names += [f"component {number + 1} of {form.title(self.name)}" for number in range(len(loadings))]
        return tuple(Predictor(name, curve=self) for name in names)

    @property
    def summary(self) -> str:
        form, count = self.form, sum(map(len, self.loadings.values()))
        name = ("values", "first derivative", "second derivative")[form.derivative]
        parts = [f"the {name} of the {'standardised' if form.standardised else 'raw'} curve"]
        parts += [f"smoothed over about {round(4 * form.width) | 1} points"] * bool(form.width)
        parts += [f"read at {len(self.anchors)} of its {len(self.grid):,} points"]
        return ", ".join(parts + [f"with {counted(count, 'principal component')}"] * bool(count))

    def values(self, curve: Response) -> Floats:
        whole = _filled(curve, self.description)
        read = {form: form.values(whole, self.grid, self.anchors) for form in {self.form, *self.loadings}}
        scores = [weighted_sums(read[form], loadings) for form, loadings in self.loadings.items()]
        return np.hstack([read[self.form], *scores])


def _filled(curve: Response, description: Description) -> Floats:
    """A curve without any value stays NaN."""
    is_known = ~np.isnan(curve.values)
    rows = np.flatnonzero(is_known.any(axis=1) & (~is_known.all(axis=1) | (curve.records is not None)))
    whole = curve.values.copy() if len(rows) else curve.values
    for block in blocks(len(rows), BLOCK_CELLS // len(curve.grid) + 1):
        expected, fitted = description.expected_and_fitted(curve.take(rows[block]))
        whole[rows[block]] = expected + list(
            map(_residuals_in_gaps, expected - fitted, is_known[rows[block]], strict=True)
        )
    return whole


def _residuals_in_gaps(residuals: Floats, is_known: Bools) -> Floats:
    """Interpolate a curve's residuals into its gaps, decaying at the rate of their lag-1 autocorrelation.

    Without them a filled curve would jump at the edge of a gap, which distorts its derivatives.
    """
    known, points = np.flatnonzero(is_known), np.arange(len(residuals))
    own = residuals[known] / (np.abs(residuals).max() or 1.0)
    persistence = np.clip(2 * own[1:] @ own[:-1] / (own[1:] @ own[1:] + own[:-1] @ own[:-1] or 1.0), 0, 1)
    after = known.searchsorted(points).clip(max=len(known) - 1)
    distances = np.minimum(np.abs(known[after] - points), np.abs(known[after - 1] - points))
    return np.where(is_known, 0.0, np.interp(points, known, residuals[known]) * persistence**distances)


def _loadings(values: Floats) -> Floats:
    """The leading principal axes of the standardised columns, scaled to apply to `values` as they are."""
    centred = values - values.mean(axis=0)
    spans = np.ptp(values, axis=0)
    units = np.where(spans > 0, spans * (centred / np.where(spans > 0, spans, 1)).std(axis=0), np.inf)
    _, sizes, axes = np.linalg.svd(centred / units, full_matrices=False)
    count = min(MOST_COMPONENTS, len(values) // 4, np.count_nonzero(sizes > LEAST_SINGULAR_VALUE * sizes[0]))
    return axes[:count] / units


def _short_labels(grid: Grid, points: Ints) -> list[str]:
    """Numbers get the fewest decimals that keep each within a quarter of a step of its point."""
    if grid.kind != "number":
        return grid.column()[points].tolist()
    decimals = max(int(np.ceil(np.log10(2 / np.diff(grid.points).min()))), 0)
    return [repr(round(t, decimals) + 0.0).removesuffix(".0") for t in grid.points[points].tolist()]
