"""Proposes the terms that the lasso chooses from, from training rows alone."""

import math
from dataclasses import replace

import numpy as np

from ftree_cli.conditions import Condition
from ftree_cli.data import Bools, Floats, Ints
from ftree_cli.rules.boosting import Boosting, Draws, boost
from ftree_cli.rules.candidates import Candidates
from ftree_cli.rules.categories import MOST_UNTESTED_LEVELS, has_level_effect
from ftree_cli.rules.pool import LINEAR_SPREAD, Pool
from ftree_cli.rules.row_weights import spread
from ftree_cli.rules.settings import RuleSettings
from ftree_cli.rules.skope import precise_rules
from ftree_cli.rules.terms import Linear, term_values
from ftree_cli.rules.training import Rows, TrainingSet
from ftree_cli.sampling import Sampler

MOST_GIVEN_RULES = 4000
FEWEST_KEPT_GROUPS = 1000
FEWEST_DRAWN_GROUPS = 4  # fewer would give nearly every tree the same subsample
MOST_TESTED_SLOPES = 50
# The predictors that the trees split on most get linear terms between these quantiles too. A large table has
# rows enough to fit a bend by steps, so it gets fewer.
BENDS = ((0.0, 1 / 3), (0.0, 2 / 3), (1 / 3, 1.0), (2 / 3, 1.0))
MOST_BENT_PREDICTORS, MOST_BENT_CELLS = 10, 60_000
LONG_TAILS = 1.25  # the whole range over the clipped one


def proposed_pool(rows: Rows, rng: np.random.Generator) -> tuple[Pool, Bools]:
    """Also mark the predictors that rules may use: all but the categories whose many levels say nothing."""
    training, settings = rows.training, rows.training.settings
    is_open = np.ones(len(training.predictors.columns), bool)
    if settings.terms == "linear":
        candidates = _level_rules(training)
    elif training.given_trees is not None:
        trees = training.given_trees(rows.numbers)
        candidates = Candidates.of(trees, settings.max_conditions, MOST_GIVEN_RULES)
    else:
        candidates, left_out = _boosted_rules(training, rows.numbers, rng)
        is_open[left_out] = False
    linear = list(training.linear_terms.values())
    if settings.winsorize is None:
        linear += _other_clippings(training, candidates)
    return Pool.of(rows, linear, candidates), is_open


def _other_clippings(training: TrainingSet, candidates: Candidates) -> list[Linear]:
    plain, writer = training.linear_terms, training.writer
    wholes = {predictor: writer.linear_term(predictor, 0.0, 1.0) for predictor in plain}
    terms = [
        whole for index, whole in wholes.items() if whole.half_range > LONG_TAILS * plain[index].half_range
    ]
    if training.settings.terms == "both":
        uses = np.bincount(candidates.splits["predictor"], minlength=len(training.predictors.columns))
        count = min(MOST_BENT_PREDICTORS, MOST_BENT_CELLS // training.sampler.rows)
        for predictor in sorted(plain, key=lambda predictor: -uses[predictor])[:count]:
            terms += filter(writer.has_slope, (writer.linear_term(predictor, *ends) for ends in BENDS))
    return [term for term in dict.fromkeys(terms) if term != plain[term.predictor]]


def _level_rules(training: TrainingSet) -> Candidates:
    """What stands in for a linear term: a rule per level, or per step up of an order or of two values."""
    conditions = []
    for predictor, column in enumerate(training.predictors.columns):
        if column.kind == "category":
            conditions += [
                Condition(predictor, levels=frozenset([code])) for code in range(len(column.levels))
            ]
        elif column.kind == "ordered":
            conditions += [Condition(predictor, low=code - 0.5) for code in range(1, len(column.levels))]
        elif predictor not in training.linear_terms and len(known := training.writer.known[predictor]):
            above_median = known.searchsorted(known[len(known) // 2], side="right")
            conditions.append(Condition(predictor, low=float(known[min(above_median, len(known) - 1)])))
    return Candidates.of_conditions([[condition] for condition in conditions])


def at_most(count: int, rows: Ints, sampler: Sampler, rng: np.random.Generator) -> Ints:
    """About `count` of the rows, if there are more. Groups stay whole, unless that would leave few."""
    if len(rows) <= count:
        return rows
    share, sampler = count / len(rows), sampler.take(rows)
    if share * sampler.group_count < FEWEST_KEPT_GROUPS:
        sampler = _by_row(sampler)
    return rows[sampler.subsample(share, rng)]


def _by_row(sampler: Sampler) -> Sampler:
    return Sampler(np.arange(sampler.rows), sampler.rows)


def _boosted_rules(
    training: TrainingSet, rows: Ints, rng: np.random.Generator
) -> tuple[Candidates, list[int]]:
    """The nodes of boosted trees, and the categories that were left out of them."""
    settings = training.settings
    size_factor = min(max(len(rows) / 2000, 1.0), 10.0)
    rows = at_most(training.most_boosted_rows, rows, training.sampler, rng)
    values, level_counts = training.predictors.values[rows], training.predictors.level_counts
    loss, sampler = training.loss.take(rows), training.sampler.take(rows)
    if sampler.group_count < FEWEST_DRAWN_GROUPS:
        sampler = _by_row(sampler)

    def unproven(categories: list[int], *residuals: Floats) -> list[int]:
        return [
            category
            for category in categories
            if not any(
                has_level_effect(values[:, category], each, loss.row_weights, sampler) for each in residuals
            )
        ]

    def boost_without(categories: list[int]) -> tuple[Candidates, Floats]:
        offered = values.copy()
        offered[:, categories] = 0  # the grower skips a constant
        plan = _plan(settings, sampler, len(level_counts) - len(categories), size_factor)
        draws = Draws.of(sampler, plan, rng)
        forest, residuals = boost(offered, level_counts, loss, plan, draws)
        candidates = Candidates.of(forest, settings.max_conditions)
        if settings.select == "skope":
            candidates = precise_rules(candidates, np.ascontiguousarray(values.T), loss, draws, settings)
        return candidates, residuals

    # Of many levels some subset always fits the training rows, and the lasso would take it for a strong rule.
    many_levelled = np.flatnonzero(level_counts > MOST_UNTESTED_LEVELS).tolist()
    left_out = unproven(many_levelled, loss.residuals(loss.constant_scores()))
    candidates, residuals = boost_without(left_out)
    if left_out:  # the other predictors can hide a category's effect, or set its sign
        linear = list(training.linear_terms.values())[:MOST_TESTED_SLOPES]
        slopes = [_standard_scores(term_values(term, values.T)) for term in linear]
        by_predictor = residuals[0] * np.array([np.ones(len(rows)), *slopes])
        if (still_out := unproven(left_out, residuals, by_predictor)) != left_out:
            return boost_without(still_out)[0], still_out
    return candidates, left_out


def _standard_scores(values: Floats) -> Floats:
    return LINEAR_SPREAD * (values - values.mean()) / (spread(values, None) or 1.0)


def _plan(settings: RuleSettings, sampler: Sampler, width: int, size_factor: float) -> Boosting:
    """Groups are the independent observations, so they set the sizes.

    `size_factor` grows from 1 to 10 with the rows. More rows support finer rules, which come late.
    """
    groups = sampler.group_count
    share = min(0.4, 20 / math.sqrt(groups))
    drawn = share * sampler.rows
    plan = Boosting(
        trees=round(400 * size_factor**0.2),
        rate=0.03 * size_factor**0.3,
        share=share,
        mean_leaves=4.5,
        max_depth=settings.max_conditions,
        min_bucket=max(2, round(min(2 * sampler.rows / groups, math.sqrt(drawn)))),
        mtry=min(math.ceil(0.8 * width), 50 + width // 10),
    )
    if settings.select == "skope":
        return replace(plan, rate=0.0, min_bucket=1 + int(drawn) // 50, mtry=math.ceil(math.sqrt(width)))
    return plan
