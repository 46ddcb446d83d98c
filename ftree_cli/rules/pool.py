"""The terms that a model may choose from, made from training rows alone."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ftree_cli.data import Ints
from ftree_cli.rules.bitsets import counts
from ftree_cli.rules.boosting import Boosting, Draws, boost
from ftree_cli.rules.candidates import Candidates, distinct_rules
from ftree_cli.rules.descent import Penalty
from ftree_cli.rules.design import Design
from ftree_cli.rules.skope import precise_rules
from ftree_cli.rules.task import Task

PRICE_PER_CONDITION = 0.25  # beyond the first
# At 0 a rule's price ignores its support; at 1 it is as if the rule were standardised.
STANDARDISATION = 0.3
MOST_BOOSTED_ROWS = 20_000
MOST_GIVEN_RULES = 4000


@dataclass(frozen=True)
class Pool:
    candidates: Candidates
    design: Design  # on the training rows
    penalty: Penalty

    @classmethod
    def of(cls, task: Task, rows: Ints, rng: np.random.Generator) -> Self:
        candidates = _grow_candidates(task, rows, rng)
        rises, falls = candidates.slants(task.directions)
        signs = rises.astype(np.float64) - falls
        is_allowed = ~(rises & falls)
        if task.settings.select == "skope":  # its rules speak for the positive class
            is_allowed, signs = ~falls, np.ones(len(signs))
        candidates, signs = candidates.take(is_allowed), signs[is_allowed]
        bits = candidates.bits(task.columns(rows))
        kept = distinct_rules(bits, len(rows))
        candidates, design = candidates.take(kept), Design(task.dense(rows), bits[kept])
        linear_signs = task.directions[[term.predictor for term in task.linear_terms]]
        supports = counts(design.bits) / len(rows)
        by_support = (2 * np.sqrt(supports * (1 - supports))) ** STANDARDISATION
        by_length = 1 + PRICE_PER_CONDITION * (candidates.lengths - 1)
        prices = np.r_[0.0, np.ones(len(linear_signs)), by_support * by_length]
        return cls(candidates, design, Penalty(prices, np.r_[0.0, linear_signs, signs[kept]]))

    def design_at(self, task: Task, rows: Ints) -> Design:
        return Design(task.dense(rows), self.candidates.bits(task.columns(rows)))


def _grow_candidates(task: Task, rows: Ints, rng: np.random.Generator) -> Candidates:
    settings = task.settings
    if settings.terms == "linear":
        return Candidates.of_levels(task.predictors.columns)
    if task.given_trees is not None:
        return Candidates.of(task.given_trees, settings.max_conditions, MOST_GIVEN_RULES)
    if len(rows) > MOST_BOOSTED_ROWS:
        rows = np.sort(rng.choice(rows, MOST_BOOSTED_ROWS, replace=False))
    values, loss, plan = task.predictors.values[rows], task.loss.take(rows), _plan(task, len(rows))
    draws = Draws.of(len(rows), plan, rng)
    forest = boost(values, task.predictors.level_counts, loss, plan, draws)
    candidates = Candidates.of(forest, settings.max_conditions)
    if settings.select == "skope":
        return precise_rules(candidates, task.columns(rows), loss.targets[0] > 0, draws, settings)
    return candidates


def _plan(task: Task, rows: int) -> Boosting:
    width, drawn = len(task.predictors.columns), min(0.4 * rows, 20 * math.sqrt(rows))
    plenty = min(max(rows / 2000, 1.0), 10.0)  # more rows support finer rules, which come late in boosting
    plan = Boosting(
        trees=round(400 * plenty**0.2),
        rate=0.03 * plenty**0.3,
        share=drawn / rows,
        mean_leaves=4.5,
        max_depth=task.settings.max_conditions,
        min_bucket=2,
        mtry=min(math.ceil(0.8 * width), 50 + width // 10),
    )
    if task.settings.select == "skope":
        return replace(plan, rate=0.0, min_bucket=1 + int(drawn) // 50, mtry=math.ceil(math.sqrt(width)))
    return plan
