"""From the solvers' standardised terms to a RuleFit model in the user's units."""

import numpy as np

from ftree_cli.data import Dataset, Floats
from ftree_cli.models.rules import ROWS_PER_BLOCK, RuleLearner
from ftree_cli.rules.folds import TermList
from ftree_cli.rules.settings import Family
from ftree_cli.rules.targets import Targets
from ftree_cli.rules.training import TrainingSet
from ftree_cli.threads import blocks


def in_user_units(
    terms: TermList, training: TrainingSet, targets: Targets, data: Dataset, family: Family
) -> RuleLearner:
    """`terms` must come from `alone()`. The result has their order, and no outcomes or stabilities."""
    (pool, fit), slope_count = terms, len(terms.pool.linear)
    rules = [training.writer.rule(pool.candidates, index) for index in range(fit.size - slope_count)]
    squares, supports = np.split(pool.design.squares()[1:], [slope_count])
    effects = fit.weights.T @ targets.basis
    if family == "multinomial":  # adding one number to every class changes nothing
        effects -= effects.mean(axis=1, keepdims=True)
    slopes = effects[1 : 1 + slope_count]
    slopes /= pool.scales[:, None]
    never_negative = [each.never_negative for each in data.responses]
    return RuleLearner(
        schema=data.schema,
        family=family,
        terms=(*pool.linear, *rules),
        intercept=targets.offset + effects[0] - pool.centres @ slopes,
        effects=effects[1:],
        means=np.r_[pool.centres, supports],
        deviations=np.r_[np.sqrt(squares) * pool.scales, np.sqrt(supports * (1 - supports))],
        scales=targets.scales,
        never_negative=np.array(never_negative) & (family == "gaussian"),
        settings={"power": training.settings.power},
    )


def observed_outcomes(learner: RuleLearner, data: Dataset) -> Floats:
    """The mean or the rate over all rows, and then inside each rule. `data` has no gaps."""
    first, rows = data.responses[0], data.predictors
    # An outcome is a total of `amounts` over a total of `bases`: exposures, times at risk, or else rows.
    amounts, bases = np.column_stack([each.values.mean(axis=1) for each in data.responses]), rows.exposures
    if first.grid.kind == "class":
        amounts = first.values[:, -len(learner.intercept) :]
    elif first.events is not None:
        amounts, bases = first.events[:, None].astype(np.float64), first.values[:, 0]
    parts = np.column_stack([amounts, np.ones(len(amounts)) if bases is None else bases])
    if rows.weights is not None:
        parts *= rows.weights[:, None] / rows.weights.max()
    inside = np.sum(
        [learner.term_values(rows.values[own]) @ parts[own] for own in blocks(len(parts), ROWS_PER_BLOCK)],
        axis=0,
    )
    inside[[term.kind != "rule" for term in learner.terms]] = np.nan
    totals = np.vstack([parts.sum(axis=0), inside])
    return totals[:, :-1] / np.where(totals[:, -1:] > 0, totals[:, -1:], np.nan)
