"""A RuleFit model in tables: its terms, its effect curves, and the reasons for its predictions."""

import logging
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Floats, Predictors
from ftree_cli.errors import setting
from ftree_cli.models.rules import RuleLearner
from ftree_cli.reports.console import log_table
from ftree_cli.reports.quantities import effect_name
from ftree_cli.rules.losses import rate
from ftree_cli.tables.formats import choose_format
from ftree_cli.tables.writer import Coded, Columns, write_table
from ftree_cli.threads import blocks
from ftree_cli.wording import counted

if TYPE_CHECKING:
    from ftree_cli.models.gaps import SmoothedFitting
    from ftree_cli.models.rule_fitting import RuleFitting

log = logging.getLogger(__name__)

INTERCEPT, FLOOR = "(intercept)", "(floor at 0)"
SAME_AT_EVERY_SIZE = ("base_rate", "bias")  # these hardly vary, so the table of sizes omits them
CELLS_PER_CHUNK = 1 << 20
SELECTOR_NAMES = {
    "lasso": "lasso",
    "linear": "lasso on lines and flags",
    "relaxed": "relaxed lasso",
    "forward": "forward selection",
    "search": "search",
    "skope": "skope",
}


def terms_table(model: RuleLearner) -> Columns:
    """With several classes or responses, a term has a row for each, and its importance counts them all."""
    heading, names, weights = term_weights(model)
    terms, parts = np.indices(weights.shape).reshape(2, -1)
    unknown = np.full(weights.size, np.nan)
    supports = np.where([term.kind == "rule" for term in model.terms], model.means, np.nan)
    return {
        "term": Coded(terms, term_texts(model)),
        "kind": Coded(terms, _kinds(model)),
        "weight": weights.ravel(),
        "support": np.r_[np.nan, supports][terms],
        "importance": np.r_[np.nan, model.term_importance()][terms],
        **({heading: Coded(parts, names)} if len(names) > 1 else {}),
        "outcome": unknown if model.outcomes is None else model.outcomes.ravel(),
        "ratio": _ratios(model, weights) if model.additive_scale else unknown,
        "stability": unknown if model.stabilities is None else np.r_[np.nan, model.stabilities][terms],
    }


def _ratios(model: RuleLearner, weights: Floats) -> Floats:
    """exp(weight). With linear terms the intercept is not a typical row's score, so it gets no ratio."""
    ratios = rate(weights)
    if any(term.kind == "linear" for term in model.terms):
        ratios[0] = np.nan
    return ratios.ravel()


def write_terms(terms: Columns, path: str, format: str | None) -> None:
    is_for_screen = choose_format(path, format, path == "-" and os.isatty(1)) == "table"
    write_table(narrowed(terms) if is_for_screen else terms, path, format)


def narrowed(terms: Columns) -> Columns:
    """For a screen, where the terms need the room: without their kinds, and without empty columns."""
    return {
        name: cells
        for name, cells in terms.items()
        if name != "kind" and not (isinstance(cells, np.ndarray) and np.isnan(cells).all())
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
    """The terms that apply to each row. Their contributions add up to its score.

    An exposure adds its logarithm. The floor adds what lifts a negative sum to 0.
    """
    wanted = np.arange(len(model.intercept))[model.schema.spans[response] if response else slice(None)]
    effects, floors = _effects(model)[:, wanted], model.floors[wanted]
    labels, width, exposure = _score_labels(model), len(wanted), model.schema.roles.exposure
    # One more term follows the model's own, and holds what is `added` to their sum.
    texts = [*term_texts(model), f"log({exposure})" if exposure else FLOOR]
    kinds = [*_kinds(model), "exposure" if exposure else "floor"]
    is_always_listed = np.array(kinds[:-1]) != "rule"
    for block in blocks(len(predictors.ids), max(1, CELLS_PER_CHUNK // effects.size)):
        values = model.term_values(predictors.values[block])
        values = np.vstack([np.ones(values.shape[1]), values]).T
        if predictors.exposures is None:
            added = np.maximum(floors - values @ effects, 0.0)
        else:
            added = np.log(np.where(predictors.exposures > 0, predictors.exposures, np.nan)[block, None])
        rows, terms = np.nonzero(np.c_[(values != 0) | is_always_listed, added.any(axis=1)])
        own, scores = np.minimum(terms, len(effects) - 1), np.tile(wanted, len(rows))
        contributions = np.where((own == terms)[:, None], values[rows, own, None] * effects[own], added[rows])
        yield {
            "id": Coded(rows.repeat(width), predictors.ids[block]),
            "term": Coded(terms.repeat(width), texts),
            "kind": Coded(terms.repeat(width), kinds),
            **{name: Coded(scores, cells) for name, cells in labels.items()},
            "contribution": contributions.ravel(),
        }


def weight_meaning(model: RuleLearner) -> str:
    """What a term adds to."""
    name = effect_name(model.schema, ", ".join(model.schema.grids))
    if model.family == "binomial":
        return f"the log odds that {name} is {_classes(model)[1]}"
    if model.family == "multinomial":
        return f"each class's score for {name}"
    if model.family == "cox":
        return f"the log hazard of {name}"
    return name if model.family == "gaussian" else f"the log of the expected {name}"


def log_summary(fitting: RuleFitting, final: SmoothedFitting) -> None:
    model = fitting.learner
    rules = sum(term.kind == "rule" for term in model.terms)
    if model.terms:
        log.info(
            "%s and %s, by %s.\nWeights add to %s.",
            counted(rules, "rule"),
            counted(len(model.terms) - rules, "linear term"),
            SELECTOR_NAMES[model.settings["selected_by"]],
            weight_meaning(model),
        )
    else:
        log.info("No term improves on a constant for held-out rows, so the model is its intercept.")
    if log.isEnabledFor(logging.INFO) and len(sizes := _size_table(fitting, final)) > 1:
        columns = {name: [row.get(name) for row in sizes] for name in sizes[-1]}
        log_table(columns, f"Held out, by size. * marks this model, and {setting('max_terms')} sets another:")


def _size_table(fitting: RuleFitting, final: SmoothedFitting) -> list[dict[str, Any]]:
    """Several responses show their mean R^2."""
    from ftree_cli.forecasts.validation import held_out_scores
    from ftree_cli.models.gaps import apply_smoothers

    table = []
    for size, selector, is_chosen, (rows, forecasts) in fitting.alternatives():
        found = held_out_scores(final, rows, apply_smoothers(forecasts, final.smoothers, final.data.schema))
        first, *others = found.values() or [{}]
        if others:
            first = {"r2": float(np.mean([each.get("r2", np.nan) for each in found.values()]))}
        figures = {
            name: float(f"{value:.4g}") for name, value in first.items() if name not in SAME_AT_EVERY_SIZE
        }
        table.append({"terms": size, **figures, "selector": selector if size else "", "": "*" * is_chosen})
    return table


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
