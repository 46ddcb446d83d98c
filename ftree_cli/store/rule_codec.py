"""A RuleFit model as JSON: its terms, readable and by name, with their weights."""

import math
from collections.abc import Iterable, Sequence
from typing import Annotated, Any

import numpy as np
from msgspec import Meta, Struct

from ftree_cli.conditions import Condition
from ftree_cli.data import Floats, Predictor, Schema
from ftree_cli.models.rules import RuleLearner
from ftree_cli.models.survival import BaselineHazard
from ftree_cli.rules.settings import Family
from ftree_cli.rules.terms import Linear, Rule, Term, unit_of
from ftree_cli.store.codec import Codec
from ftree_cli.store.fields import Fields, NotEmpty, Positive, read, require

# The years 1 and 9999, in seconds since 1970, with room for a rounded bound.
DATE_RANGE = (-7e10, 2.7e11)

NotNegative = Annotated[float, Meta(ge=0)]


class _StoredCondition(Struct, rename={"levels": "in"}):
    predictor: str
    missing: bool
    levels: list[str] | None = None
    at_least: float = -math.inf
    below: float = math.inf
    known: bool = True  # false for a condition that only missing values meet
    flag: bool = False

    def condition(self, schema: Schema) -> Condition:
        index = schema.names.index(self.predictor)
        column = schema.columns[index]
        require((column.kind == "category") == (self.levels is not None), "only a category lists levels")
        if self.levels is not None:
            codes = {level: code for code, level in enumerate(column.levels)}
            return Condition(
                index, levels=frozenset(map(codes.__getitem__, self.levels)), missing=self.missing
            )
        _check_dates(column, self.at_least, self.below)
        low = self.at_least if self.known else math.inf
        return Condition(index, low, self.below, missing=self.missing, is_flag=self.flag)


class _StoredTerm(Struct, tag_field="kind", kw_only=True):
    mean: float
    sd: NotNegative
    weights: list[float]
    outcome: list[float | None] | None = None
    stability: Annotated[float, Meta(ge=0, le=1)] | None = None


class _StoredRule(_StoredTerm, tag="rule"):
    conditions: NotEmpty[_StoredCondition]

    def term(self, schema: Schema) -> Term:
        rule = Rule(tuple(each.condition(schema) for each in self.conditions))
        require(len(set(rule.predictors)) == len(rule.conditions), "a rule repeats a predictor")
        return rule


class _StoredLinear(_StoredTerm, tag="linear"):
    predictor: str
    clip: tuple[float, float] | None
    if_missing: float
    had_missing: bool

    def term(self, schema: Schema) -> Term:
        index, (low, high) = schema.names.index(self.predictor), self.clip or (-math.inf, math.inf)
        column = schema.columns[index]
        require(column.kind in ("number", "date"), "a linear term needs a number")
        require(low <= self.if_missing <= high, "a linear term's range is out of order")
        _check_dates(column, low, high, self.if_missing)
        return Linear(index, low, high, self.if_missing, self.had_missing, unit_of(column))


class _StoredHazard(Struct):
    t: NotEmpty[NotNegative]
    cumulative: list[NotNegative]

    def hazard(self) -> BaselineHazard:
        times, cumulative = np.array([self.t, self.cumulative])
        require((np.diff(times) > 0).all() and (np.diff(cumulative) >= 0).all(), "the hazard must ascend")
        return BaselineHazard(times, cumulative)


class _StoredRules(Struct):
    """The fields with defaults are absent from format 1."""

    settings: dict[str, Any]
    family: Family
    response_scales: list[Positive]
    intercept: list[float]
    terms: list[_StoredRule | _StoredLinear]
    never_negative: list[bool] | None = None
    outcome: list[float | None] | None = None
    baseline_hazard: _StoredHazard | None = None


def fields_of(model: RuleLearner) -> Fields:
    assert model.outcomes is not None and model.stabilities is not None
    columns, hazard = model.schema.columns, model.baseline_hazard
    overall, *inside = np.where(np.isnan(model.outcomes), None, model.outcomes).tolist()  # type: ignore[call-overload]
    figures = {
        "mean": model.means.tolist(),
        "sd": model.deviations.tolist(),
        "weights": model.effects.tolist(),
        "outcome": inside,
        "stability": model.stabilities.tolist(),
    }
    fields = {
        "settings": model.settings,
        "family": model.family,
        "response_scales": model.scales.tolist(),
        "never_negative": model.never_negative.tolist(),
        "intercept": model.intercept.tolist(),
        "outcome": overall,
        "terms": [
            {"term": term.text(columns), "kind": term.kind}
            | _term_fields(term, columns)
            | {name: values[index] for name, values in figures.items()}
            for index, term in enumerate(model.terms)
        ],
    }
    if hazard:
        fields["baseline_hazard"] = {"t": hazard.times.tolist(), "cumulative": hazard.cumulative.tolist()}
    return fields


def learner_from(document: Fields, schema: Schema, trees: Iterable[Any]) -> RuleLearner:
    stored, responses = read(_StoredRules, document), len(schema.grids)
    terms, width = stored.terms, _score_count(stored, schema)
    outcomes = stabilities = None
    if stored.outcome is not None:
        parts = width if stored.family == "multinomial" else responses
        outcomes = _matrix([stored.outcome, *(each.outcome for each in terms)], parts)
        stabilities = np.array([each.stability for each in terms], np.float64)
    return RuleLearner(
        schema=schema,
        family=stored.family,
        terms=tuple(each.term(schema) for each in terms),
        intercept=_matrix([stored.intercept], width)[0],
        effects=_matrix([each.weights for each in terms], width),
        means=np.array([each.mean for each in terms]),
        deviations=np.array([each.sd for each in terms]),
        scales=_matrix([stored.response_scales], responses)[0],
        never_negative=_matrix([stored.never_negative or [False] * responses], responses)[0] > 0,
        settings=stored.settings,
        outcomes=outcomes,
        stabilities=stabilities,
        baseline_hazard=stored.baseline_hazard.hazard() if stored.baseline_hazard else None,
    )


def _term_fields(term: Term, columns: Sequence[Predictor]) -> Fields:
    if isinstance(term, Rule):
        return {"conditions": [_condition_fields(each, columns[each.predictor]) for each in term.conditions]}
    return {
        "predictor": columns[term.predictor].name,
        "clip": [term.low, term.high] if math.isfinite(term.low) else None,
        "if_missing": term.fill,
        "had_missing": term.had_missing,
    }


def _condition_fields(condition: Condition, column: Predictor) -> Fields:
    fields: Fields = {"predictor": column.name}
    if condition.levels is not None:
        fields["in"] = [column.levels[level] for level in sorted(condition.levels)]
    elif condition.low >= condition.high:
        fields["known"] = False
    else:
        bounds = {"at_least": condition.low, "below": condition.high}
        fields |= {name: bound for name, bound in bounds.items() if math.isfinite(bound)}
    return fields | {"missing": condition.missing} | ({"flag": True} if condition.is_flag else {})


def _score_count(stored: _StoredRules, schema: Schema) -> int:
    grids, family = list(schema.grids.values()), stored.family
    kinds, width = [grid.kind for grid in grids], schema.width
    suits = {
        "gaussian": "class" not in kinds,
        "binomial": kinds == ["class"] and width == 2,
        "multinomial": kinds == ["class"] and width >= 2,
    }
    require(suits.get(family, kinds == ["scalar"]), "the family does not suit the responses")
    is_cox = family == "cox"
    require(is_cox == bool(schema.roles.event) == bool(stored.baseline_hazard), "only Cox has events")
    require(family != "tweedie" or 1 < read(float, stored.settings["power"]) < 2, "the power is out of range")
    return 1 if family == "binomial" else width


def _matrix(rows: Sequence[Any], width: int) -> Floats:
    """None becomes NaN."""
    require(all(len(row) == width for row in rows), f"expected {width} values")
    return np.array(rows, np.float64).reshape(-1, width)


def _check_dates(column: Predictor, *values: float) -> None:
    is_sound = (math.isinf(value) or DATE_RANGE[0] <= value <= DATE_RANGE[1] for value in values)
    require(column.kind != "date" or all(is_sound), "a date is out of range")


CODEC = Codec(fields_of, learner_from)
