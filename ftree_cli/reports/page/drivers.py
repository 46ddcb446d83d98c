"""Which predictors matter, and which way they move the forecast."""

from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np

from ftree_cli.data import Predictors
from ftree_cli.forecasts.correlated import correlated_with, proportional
from ftree_cli.forecasts.effects import PartialDependence, dependence
from ftree_cli.models.learner import Learner
from ftree_cli.reports.explainers import Explainer, ImportanceOptions, TermExplainer
from ftree_cli.reports.page.markup import Html, Section, joined, number, percent, picture, table, tag
from ftree_cli.reports.plots.effects import plot_profiles
from ftree_cli.reports.plots.importance import plot_shares
from ftree_cli.reports.quantities import effect_name
from ftree_cli.tables.writer import to_batch

MOST_DRIVERS, MOST_EFFECTS, MOST_NAMED = 12, 6, 3
GRID_POINTS, MOST_ROWS = 9, 500
# Columns of the table of terms, each with its heading and format.
TERM_FIGURES: dict[str, tuple[str, Callable[[float], str]]] = {
    "weight": ("Weight", number),
    "ratio": ("Ratio", number),
    "support": ("Rows that meet it", percent),
    "outcome": ("Observed in them", number),
    "stability": ("Folds with a like term", percent),
}


def drivers_section(
    learner: Learner, explainer: Explainer, rows: Predictors | None, seed: int, jobs: int
) -> Section:
    """Effects are averaged over `rows`."""
    section, schema = Section("What drives it"), learner.schema
    importance = explainer.importance(ImportanceOptions(seed=seed), jobs)
    order = [index for index in importance.ranking(schema)[:MOST_DRIVERS] if importance.values[index] > 0]
    if not order:
        section.findings.append("No predictor was found to matter.")
        section.parts.append(tag("p", "No predictor improves on the average outcome."))
        return section
    names = [list(schema.inputs)[index] for index in order]
    shares = importance.values[order] / importance.values.max()
    section.findings.append(f"The forecasts depend most on {joined(names[:MOST_NAMED])}.")
    caption = (
        f"Each predictor's {importance.measure}, relative to the largest. Related ones share the credit."
    )
    description = f"Predictors by importance: {', '.join(names)}"
    section.parts.append(picture(partial(plot_shares, names, shares), description, caption))
    if rows is None:
        section.parts.append(tag("p", "Supply a table of rows to see each predictor's effect on them."))
    else:
        sample = rows.take(np.sort(np.random.default_rng(seed).permutation(len(rows.ids))[:MOST_ROWS]))
        columns = schema.input_bounds[order].tolist()  # a whole curve has no single value to vary
        known = [
            j for j in columns if not schema.columns[j].curve and not np.isnan(sample.values[:, j]).all()
        ]
        section.parts += _effects(learner, sample, known[:MOST_EFFECTS], jobs)
    if not explainer.trees:
        section.parts += _leading_terms(cast(TermExplainer, explainer), learner.additive_scale)
    return section


def _leading_terms(explainer: TermExplainer, scale: str) -> list[Html]:
    terms = [term for term in to_batch(explainer.terms(None)).to_pylist() if term["importance"] is not None]
    parts = [heading for heading in ("response", "class") if heading in terms[0]]
    terms = terms[:MOST_DRIVERS]
    figures = {name: each for name, each in TERM_FIGURES.items() if any(t[name] is not None for t in terms)}
    rows = [
        [
            *(term[heading] for heading in ("term", *parts)),
            *("" if term[name] is None else text(term[name]) for name, (_, text) in figures.items()),
        ]
        for term in terms
    ]
    text = (
        f"A rule adds its weight to the forecast{f' ({scale})' * bool(scale)} of the rows that meet it. "
        "Another term adds its weight for each unit of its value. For a curve, the weight is its mean."
    )
    if "ratio" in figures:
        text += " The ratio is the exponential of the weight."
    headers = ["Term", *map(str.capitalize, parts), *(heading for heading, _ in figures.values())]
    return [tag("h3", "The leading terms"), tag("p", text), table(headers, rows, 1 + len(parts))]


def _effects(learner: Learner, rows: Predictors, drivers: list[int], jobs: int) -> list[Html]:
    """Of several drivers that grow together, only the strongest is also shown with the others scaled."""
    if not drivers:
        return []
    profiles: list[list[PartialDependence]] = []
    notes, seen = [], set[int]()
    for driver in drivers:
        profiles.append([dependence(learner, rows, [driver], GRID_POINTS, jobs)])
        related = list(correlated_with(rows, driver))[:MOST_NAMED]
        if not related or driver in seen:
            continue
        seen.update(related)
        note = (
            f"In this data {rows.names[driver]} moves with {joined([rows.names[each] for each in related])}."
        )
        if scaled := proportional(rows, driver, related):
            sized = rows.take(np.flatnonzero(rows.values[:, driver] > 0))
            profiles[-1].append(dependence(learner, sized, [driver], GRID_POINTS, jobs, scaled))
            note += f" Its dashed line scales {joined([rows.names[each] for each in scaled])} in proportion."
        notes.append(note)
    text = (
        "Each panel sets one predictor to the same value in every row, holds the others fixed, and shows the "
        "average forecast. These are patterns in past data, and need not be causes."
    )
    parts = [tag("h3", "Their effects"), tag("p", " ".join([text, *notes]))]
    for name, grid in learner.schema.grids.items():
        caption = (
            f"Effects on {effect_name(learner.schema, name)}"
            + ", averaged over the curve" * grid.is_curve
            + "."
        )
        parts.append(picture(partial(plot_profiles, profiles, learner, name), caption, caption))
    return parts
