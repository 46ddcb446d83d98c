"""A RuleFit model as a query."""

import math
from collections.abc import Sequence

import numpy as np

from ftree_cli.data import Predictor
from ftree_cli.models.rules import RuleLearner
from ftree_cli.reports.sql.inputs import bound, test_of
from ftree_cli.reports.sql.query import POINT_HEADERS, Query, point_labels
from ftree_cli.reports.sql.syntax import case, constants, literal, name, total
from ftree_cli.rules.terms import Rule, Term


def rules_query(model: RuleLearner) -> str:
    query = Query(model.schema, model.used_predictors)
    values = [_term_value(term, model.schema.columns) for term in model.terms]
    if query.is_long:
        return _long(query, model, values)
    scores = {
        f"score {place}": total(
            [literal(intercept), *map("{} * {}".format, map(literal, weights), values, strict=True)]
        )
        for place, (intercept, weights) in enumerate(zip(model.intercept, model.effects.T, strict=True), 1)
    }
    exposure = model.schema.roles.exposure
    query.add("scores", scores | ({"exposure": name(exposure)} if exposure else {}))
    (grid,), score = model.schema.grids.values(), name("score 1")
    if grid.kind == "class":
        names = [name(alias) for alias in scores]
        return _classes(query, grid.labels, ["0", score] if model.family == "binomial" else names)
    if model.family != "gaussian":
        return query.finish({"prediction": f"EXP({score})" + ' * "exposure"' * bool(exposure)})
    return query.finish({"prediction": case([(f"{score} < 0", "0")] * int(model.never_negative[0]), score)})


def _classes(query: Query, labels: Sequence[str], scores: Sequence[str]) -> str:
    """The predicted class and each one's probability. A tie goes to the first class."""
    firsts = [" AND ".join(f"{own} >= {other}" for other in scores[k + 1 :]) for k, own in enumerate(scores)]
    call = case(list(zip(firsts, map(literal, labels[:-1]), strict=False)), literal(labels[-1]))
    columns = {"prediction": call}
    for place, (label, own) in enumerate(zip(labels, scores, strict=True)):
        # Odds against this class may overflow, and its probability is then 0.
        odds = [f"EXP({other} - {own})" for other in (*scores[:place], *scores[place + 1 :])]
        columns[f"p_{label}"] = f"1 / ({total(['1', *odds])})"
    return query.finish(columns)


def _long(query: Query, model: RuleLearner, values: Sequence[str]) -> str:
    numbers = range(1, len(values) + 1)
    query.add("terms", {f"term {number}": value for number, value in zip(numbers, values, strict=True)})
    headers = [*POINT_HEADERS, "floor", "intercept", *(f"weight {number}" for number in numbers)]
    figures = np.vstack([np.where(model.floors == 0, 0, np.nan), model.intercept, model.effects]).T.tolist()
    rows = (point + own for point, own in zip(point_labels(model.schema), figures, strict=True))
    score = total([name("intercept"), *(f'"weight {number}" * "term {number}"' for number in numbers)])
    mean = case([(f'{score} < "floor"', "0")] * int(model.never_negative.any()), score)
    return query.finish_long(mean, f"CROSS JOIN {constants('weights', headers, rows)}")


def _term_value(term: Term, columns: Sequence[Predictor]) -> str:
    if isinstance(term, Rule):
        return case([(test_of(term.conditions, columns), "1")], "0")
    column = columns[term.predictor]
    value, limits = name(column.name), {"<": term.low, ">": term.high}
    ends = {sign: bound(limit, column) for sign, limit in limits.items() if math.isfinite(limit)}
    branches = [(f"{value} {sign} {end}", end) for sign, end in ends.items()]
    clipped = case(branches, f"COALESCE({value}, {bound(term.fill, column)})")
    # Without the decimal point, SQLite would round a bound down to whole days.
    return clipped if term.unit == 1 else f"({clipped} / {term.unit:.1f})"
