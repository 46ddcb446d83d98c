"""The terms that a model may choose from, made from training rows alone."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.rules.boosting import Boosting, Draws, boost
from ftree_cli.rules.candidates import Candidates, distinct_rules
from ftree_cli.rules.categories import MOST_UNTESTED_LEVELS, levels_differ
from ftree_cli.rules.descent import Penalty
from ftree_cli.rules.design import Design
from ftree_cli.rules.row_weights import normalised
from ftree_cli.rules.settings import RuleSettings
from ftree_cli.rules.skope import precise_rules
from ftree_cli.rules.training import TrainingSet
from ftree_cli.sampling import Sampler

PRICE_PER_CONDITION = 0.25  # beyond the first
# At 0 a rule's price ignores its support; at 1 it is as if the rule were standardised.
STANDARDISATION = 0.3
MOST_GIVEN_RULES = 4000
FEWEST_KEPT_GROUPS = 1000
FEWEST_DRAWN_GROUPS = 4  # fewer would give nearly every tree the same subsample
MOST_TESTED_SLOPES = 50


@dataclass(frozen=True)
class Pool:
    candidates: Candidates
    design: Design  # on the training rows
    penalty: Penalty

    @classmethod
    def of(cls, training: TrainingSet, rows: Ints, rng: np.random.Generator) -> Self:
        candidates = _grow_candidates(training, rows, rng)
        rises, falls = candidates.slants(training.directions)
        signs = rises.astype(np.float64) - falls
        is_allowed = ~(rises & falls)
        if training.settings.select == "skope":  # its rules speak for the positive class
            is_allowed, signs = ~falls, np.ones(len(signs))
        candidates, signs = candidates.take(is_allowed), signs[is_allowed]
        bits = candidates.bits(training.columns(rows))
        kept = distinct_rules(bits, len(rows))
        design = Design(training.dense(rows), bits[kept], normalised(training.loss.row_weights, rows))
        candidates = candidates.take(kept)
        linear_signs = training.directions[[term.predictor for term in training.linear_terms]]
        supports = design.supports()
        by_support = (2 * np.sqrt(supports * (1 - supports))) ** STANDARDISATION
        by_length = 1 + PRICE_PER_CONDITION * (candidates.lengths - 1)
        prices = np.r_[0.0, np.ones(len(linear_signs)), by_support * by_length]
        return cls(candidates, design, Penalty(prices, np.r_[0.0, linear_signs, signs[kept]]))

    def design_at(self, training: TrainingSet, rows: Ints) -> Design:
        return Design(training.dense(rows), self.candidates.bits(training.columns(rows)))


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


def _grow_candidates(training: TrainingSet, rows: Ints, rng: np.random.Generator) -> Candidates:
    settings = training.settings
    if settings.terms == "linear":
        return Candidates.of_levels(training.predictors.columns)
    if training.given_trees is not None:
        return Candidates.of(training.given_trees(rows), settings.max_conditions, MOST_GIVEN_RULES)
    plenty = min(max(len(rows) / 2000, 1.0), 10.0)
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
                levels_differ(values[:, category], each, loss.row_weights, sampler) for each in residuals
            )
        ]

    def boost_without(categories: list[int]) -> tuple[Candidates, Floats]:
        offered = values.copy()
        offered[:, categories] = 0  # the grower skips a constant
        plan = _plan(settings, sampler, len(level_counts) - len(categories), plenty)
        draws = Draws.of(sampler, plan, rng)
        forest, residuals = boost(offered, level_counts, loss, plan, draws)
        candidates = Candidates.of(forest, settings.max_conditions)
        if settings.select == "skope":
            candidates = precise_rules(candidates, training.columns(rows), loss, draws, settings)
        return candidates, residuals

    # Of many levels some subset always fits the training rows, and the lasso would take it for a strong rule.
    left_out = unproven(np.flatnonzero(level_counts > MOST_UNTESTED_LEVELS).tolist(), loss.targets)
    candidates, residuals = boost_without(left_out)
    if left_out:  # the other predictors can hide a category's effect, or set its sign
        by_predictor = residuals[0] * training.dense(rows)[:MOST_TESTED_SLOPES]
        if (still_out := unproven(left_out, residuals, by_predictor)) != left_out:
            candidates, _ = boost_without(still_out)
    return candidates


def _plan(settings: RuleSettings, sampler: Sampler, width: int, plenty: float) -> Boosting:
    """Groups are the independent observations, so they set the sizes.

    `plenty` is 1 to 10. More rows support finer rules, which come late in boosting.
    """
    groups = sampler.group_count
    share = min(0.4, 20 / math.sqrt(groups))
    drawn = share * sampler.rows
    plan = Boosting(
        trees=round(400 * plenty**0.2),
        rate=0.03 * plenty**0.3,
        share=share,
        mean_leaves=4.5,
        max_depth=settings.max_conditions,
        min_bucket=max(2, round(min(2 * sampler.rows / groups, math.sqrt(drawn)))),
        mtry=min(math.ceil(0.8 * width), 50 + width // 10),
    )
    if settings.select == "skope":
        return replace(plan, rate=0.0, min_bucket=1 + int(drawn) // 50, mtry=math.ceil(math.sqrt(width)))
    return plan
