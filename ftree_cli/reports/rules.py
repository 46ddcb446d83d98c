"""A RuleFit model in tables: its terms, its effect curves, and the reasons for its predictions."""

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Floats, Predictors
from ftree_cli.errors import setting
from ftree_cli.models.rules import RuleLearner
from ftree_cli.reports.console import log_table
from ftree_cli.tables.writer import Coded, Columns
from ftree_cli.threads import blocks
from ftree_cli.wording import counted

if TYPE_CHECKING:
    from ftree_cli.models.rule_fitting import RuleFitting

log = logging.getLogger(__name__)

INTERCEPT = "(intercept)"
CELLS_PER_CHUNK = 1 << 20
SELECTOR_NAMES = {
    "lasso": "lasso",
    "linear": "lasso on linear terms",
    "relaxed": "relaxed lasso",
    "forward": "forward selection",
    "skope": "skope",
}


def terms_table(model: RuleLearner) -> Columns:
    """With several classes or responses, a term has a row for each, and its importance counts them all."""
    heading, names, weights = term_weights(model)
    terms, parts = np.indices(weights.shape).reshape(2, -1)
    supports = np.where([term.kind == "rule" for term in model.terms], model.means, np.nan)
    return {
        "term": Coded(terms, term_texts(model)),
        "kind": Coded(terms, _kinds(model)),
        "weight": weights.ravel(),
        "support": np.r_[np.nan, supports][terms],
        "importance": np.r_[np.nan, model.term_importance()][terms],
        **({heading: Coded(parts, names)} if len(names) > 1 else {}),
    }


def term_texts(model: RuleLearner) -> list[str]:
    """The intercept comes first, here and in the other lists of terms."""
    return [INTERCEPT, *(term.text(model.schema.columns) for term in model.terms)]


def term_weights(model: RuleLearner) -> tuple[str, list[str], Floats]:
    """One weight per term and class, or per term and response, with what those are called."""
    effects = _effects(model)
    if model.family == "multinomial":
        return "class", _classes(model), effects
    means = [effects[:, span].mean(axis=1) for span in model.schema.spans.values()]
    return "response", list(model.schema.grids), np.column_stack(means)


def effect_curves_table(model: RuleLearner) -> Columns:
    """Column-stacked: `t`, then a column per term. Several responses follow one another."""
    points = _score_labels(model)
    if len(model.schema.grids) == 1:
        del points["response"]
    return points | dict(zip(term_texts(model), _effects(model), strict=True))


def explanation_table(
    model: RuleLearner, predictors: Predictors, response: str | None = None
) -> Iterator[Columns]:
    """The terms that apply to each row. Their contributions add up to its score."""
    effects, texts, kinds, labels = _effects(model), term_texts(model), _kinds(model), _score_labels(model)
    wanted = np.arange(effects.shape[1])[model.schema.spans[response] if response else slice(None)]
    is_always_listed, effects, width = np.array(kinds) != "rule", effects[:, wanted], len(wanted)
    for block in blocks(len(predictors.ids), max(1, CELLS_PER_CHUNK // effects.size)):
        values = model.term_values(predictors.values[block])
        values = np.vstack([np.ones(values.shape[1]), values]).T
        rows, terms = np.nonzero((values != 0) | is_always_listed)
        scores = np.tile(wanted, len(rows))
        yield {
            "id": Coded(rows.repeat(width), predictors.ids[block]),
            "term": Coded(terms.repeat(width), texts),
            "kind": Coded(terms.repeat(width), kinds),
            **{name: Coded(scores, cells) for name, cells in labels.items()},
            "contribution": (values[rows, terms, None] * effects[terms]).ravel(),
        }


def weight_meaning(model: RuleLearner) -> str:
    """What a term adds to."""
    name = ", ".join(model.schema.grids)
    if model.family == "binomial":
        return f"the log odds that {name} is {_classes(model)[1]}"
    if model.family == "multinomial":
        return f"each class's score for {name}"
    return f"the log of the expected {name}" if model.family == "poisson" else name


def log_summary(fitting: "RuleFitting") -> None:
    model, chosen = fitting.learner, fitting.chosen
    rules = sum(term.kind == "rule" for term in model.terms)
    if model.terms:
        log.info(
            "%s and %s from %s, by %s.\nWeights add to %s.",
            counted(rules, "rule"),
            counted(len(model.terms) - rules, "linear term"),
            counted(fitting.candidates, "candidate"),
            SELECTOR_NAMES[chosen.selector],
            weight_meaning(model),
        )
    else:
        log.info("No term improves on a constant for held-out rows, so the model is its intercept.")
    if len(fitting.by_budget) > 1:
        budgets = fitting.by_budget
        columns: dict[str, Any] = {"terms": [each.size for each in budgets]}
        columns |= {name: [round(each.scores[name], 3) for each in budgets] for name in chosen.scores}
        columns["selector"] = [SELECTOR_NAMES[each.selector] if each.size else "" for each in budgets]
        log_table(columns, f"With other values of {setting('max_terms')}:")


def _effects(model: RuleLearner) -> Floats:
    return np.vstack([model.intercept, model.effects])


def _kinds(model: RuleLearner) -> list[str]:
    return ["intercept", *(term.kind for term in model.terms)]


def _classes(model: RuleLearner) -> list[str]:
    (grid,) = model.schema.grids.values()
    return list(grid.labels)


def _score_labels(model: RuleLearner) -> dict[str, NDArray[Any]]:
    """The columns that tell a model's scores apart."""
    if model.family in ("binomial", "multinomial"):
        return {"class": np.array(_classes(model)[-len(model.intercept) :], object)}
    grids = list(model.schema.grids.values())
    responses = np.array(list(model.schema.grids), object).repeat([len(grid) for grid in grids])
    if all(grid.kind == "scalar" for grid in grids):
        return {"response": responses} if len(grids) > 1 else {}
    return {"response": responses, "t": np.concatenate([grid.column() for grid in grids])}
