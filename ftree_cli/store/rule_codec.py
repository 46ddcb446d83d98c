"""A RuleFit model as JSON: its terms, readable and by name, with their weights."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, get_args

import numpy as np

from ftree_cli.conditions import Condition
from ftree_cli.data import Floats, Predictor, Schema
from ftree_cli.models.rules import RuleLearner
from ftree_cli.rules.settings import Family
from ftree_cli.rules.terms import Linear, Rule, Term, unit_of
from ftree_cli.store.codec import Codec
from ftree_cli.store.fields import Fields

# The years 1 and 9999, in seconds since 1970, with room for a rounded bound.
DATE_RANGE = (-7e10, 2.7e11)


def fields_of(model: RuleLearner) -> Fields:
    columns = model.schema.columns
    statistics = zip(model.effects.tolist(), model.means.tolist(), model.deviations.tolist(), strict=True)
    return {
        "settings": model.settings,
        "family": model.family,
        "response_scales": model.scales.tolist(),
        "intercept": model.intercept.tolist(),
        "terms": [
            {"term": term.text(columns), "kind": term.kind}
            | _term_fields(term, columns)
            | {"mean": mean, "sd": deviation, "weights": weights}
            for term, (weights, mean, deviation) in zip(model.terms, statistics, strict=True)
        ],
    }


def learner_from(document: Fields, schema: Schema, roots: Iterable[Fields]) -> RuleLearner:
    """Raises ValueError, KeyError or TypeError when the document is not a sound model."""
    family, entries = document["family"], _typed(document["terms"], list)
    width = _score_count(family, schema)
    effects = np.array([_numbers(entry["weights"], width) for entry in entries]).reshape(-1, width)
    deviations = np.array([_number(entry["sd"]) for entry in entries])
    scales = _numbers(document["response_scales"], len(schema.grids))
    if (deviations < 0).any() or (scales <= 0).any():
        raise ValueError("a spread is not positive")
    return RuleLearner(
        schema=schema,
        family=family,
        terms=tuple(_term_from(entry, schema) for entry in entries),
        intercept=_numbers(document["intercept"], width),
        effects=effects,
        means=np.array([_number(entry["mean"]) for entry in entries]),
        deviations=deviations,
        scales=scales,
        settings=_typed(document["settings"], dict),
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
    """`known` is false for a condition that only missing values meet."""
    fields: Fields = {"predictor": column.name}
    if condition.levels is not None:
        fields["in"] = [column.levels[level] for level in sorted(condition.levels)]
    elif condition.low >= condition.high:
        fields["known"] = False
    else:
        bounds = {"at_least": condition.low, "below": condition.high}
        fields |= {name: bound for name, bound in bounds.items() if math.isfinite(bound)}
    return fields | {"missing": condition.missing}


def _term_from(fields: Fields, schema: Schema) -> Term:
    if fields["kind"] == "rule":
        conditions = tuple(_condition_from(each, schema) for each in _typed(fields["conditions"], list))
        if not conditions or len({each.predictor for each in conditions}) < len(conditions):
            raise ValueError("a rule needs one condition for each of its predictors")
        return Rule(conditions)
    index = schema.names.index(fields["predictor"])
    column = schema.columns[index]
    if fields["kind"] != "linear" or column.kind not in ("number", "date"):
        raise ValueError("a term is neither a rule nor linear in a number")
    bounds = (-math.inf, math.inf) if fields["clip"] is None else (_value(v, column) for v in fields["clip"])
    (low, high), fill = bounds, _value(fields["if_missing"], column)
    if not low <= fill <= high:
        raise ValueError("a linear term's range is out of order")
    return Linear(index, low, high, fill, _typed(fields["had_missing"], bool), unit_of(column))


def _condition_from(fields: Fields, schema: Schema) -> Condition:
    index, missing = schema.names.index(fields["predictor"]), _typed(fields["missing"], bool)
    column = schema.columns[index]
    if column.kind == "category":
        codes = {level: code for code, level in enumerate(column.levels)}
        levels = frozenset(codes[level] for level in _typed(fields["in"], list))
        return Condition(index, levels=levels, missing=missing)
    if not _typed(fields.get("known", True), bool):
        return Condition(index, low=math.inf, missing=missing)
    low = _value(fields["at_least"], column) if "at_least" in fields else -math.inf
    high = _value(fields["below"], column) if "below" in fields else math.inf
    return Condition(index, low, high, missing=missing)


def _score_count(family: Any, schema: Schema) -> int:
    grids = list(schema.grids.values())
    kinds, width = [grid.kind for grid in grids], sum(map(len, grids))
    suits = {
        "gaussian": width > 0 and "class" not in kinds,
        "binomial": kinds == ["class"] and width == 2,
        "multinomial": kinds == ["class"] and width >= 2,
        "poisson": kinds == ["scalar"],
    }
    if family not in get_args(Family) or not suits[family]:
        raise ValueError("the family does not suit the responses")
    return 1 if family == "binomial" else width


def _typed(value: Any, kind: type) -> Any:
    if type(value) is not kind:
        raise TypeError(f"expected {kind.__name__}, found {type(value).__name__}")
    return value


def _numbers(values: Any, count: int) -> Floats:
    if len(_typed(values, list)) != count or not set(map(type, values)) <= {int, float}:
        raise ValueError(f"expected {count} numbers")
    numbers = np.array(values, np.float64)
    if not np.isfinite(numbers).all():
        raise ValueError("a number is not finite")
    return numbers


def _number(value: Any) -> float:
    return float(_numbers([value], 1)[0])


def _value(value: Any, column: Predictor) -> float:
    number = _number(value)
    if column.kind == "date" and not DATE_RANGE[0] <= number <= DATE_RANGE[1]:
        raise ValueError("a date is out of range")
    return number


CODEC = Codec(fields_of, learner_from)
