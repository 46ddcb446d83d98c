"""Finds strongly correlated predictors, for which partial dependence on one alone can mislead."""

import logging
from collections.abc import Sequence

import numpy as np

from ftree_cli.data import Floats, Predictors
from ftree_cli.errors import setting
from ftree_cli.wording import quoted

log = logging.getLogger(__name__)

STRONG = 0.6  # rank correlation
SIGNIFICANT = 3.0  # standard errors, so that a small table shows no correlation by chance
MOST_ROWS, MOST_NAMED = 5000, 5


def correlated_with(rows: Predictors, predictor: int) -> dict[int, float]:
    """The predictors that have a strong rank correlation with this one, from the strongest down."""
    values = rows.values[:: len(rows.values) // MOST_ROWS + 1]
    has_order = [column.kind != "category" for column in rows.columns]
    found = {
        other: correlation
        for other in range(len(rows.columns))
        if other != predictor and has_order[other] and has_order[predictor]
        if abs(correlation := _significant_correlation(values[:, predictor], values[:, other])) >= STRONG
    }
    return dict(sorted(found.items(), key=lambda item: -abs(item[1])))


def proportional(rows: Predictors, predictor: int, others: Sequence[int]) -> list[int]:
    """Those of `others` that look proportional to `predictor`: dividing by it lowers their log variance."""
    base, found = rows.values[:, predictor], []
    for other in others:
        amounts = rows.values[:, other]
        is_known = (base > 0) & (amounts > 0)
        are_numbers = rows.columns[predictor].kind == rows.columns[other].kind == "number"
        if are_numbers and is_known.any() and not (base < 0).any() and not (amounts < 0).any():
            logs = np.log(amounts[is_known])
            if np.var(logs - np.log(base[is_known])) < np.var(logs):
                found.append(other)
    return found


def report_correlated(rows: Predictors, varied: Sequence[int], scaled: Sequence[int]) -> None:
    """Name the predictors that were held fixed although they move with a varied one."""
    for predictor in varied:
        fixed = {
            other: correlation
            for other, correlation in correlated_with(rows, predictor).items()
            if other not in (*varied, *scaled)
        }
        if not fixed:
            continue
        named, names = list(fixed)[:MOST_NAMED], rows.names
        found = ", ".join(f"{quoted(names[other])} ({fixed[other]:.2f})" for other in named)
        found += f" and {len(fixed) - len(named):,} more" * (len(fixed) > len(named))
        advice = "The effect rests on combinations that the data seldom has."
        if predictor == varied[0] and (amounts := proportional(rows, predictor, named)):
            wanted = ",".join(names[other] for other in (*scaled, *amounts))
            advice = f"To scale amounts in proportion to it, use {setting('with')} {wanted}."
        log.warning(
            f"Held fixed, though strongly correlated with {quoted(names[predictor])}: {found}. {advice}"
        )


def _significant_correlation(first: Floats, second: Floats) -> float:
    """Spearman's, over the rows that have both. It is 0 if chance could explain it."""
    is_known = ~np.isnan(first) & ~np.isnan(second)
    a, b = _centred_ranks(first[is_known]), _centred_ranks(second[is_known])
    correlation = float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) or 1.0))
    return correlation if correlation**2 * (len(a) - 1) >= SIGNIFICANT**2 else 0.0


def _centred_ranks(values: Floats) -> Floats:
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[places] - len(values) / 2
