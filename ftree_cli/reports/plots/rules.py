"""The most important terms of a RuleFit model: their weights, or their effect curves."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ftree_cli.data import Floats, Predictor
from ftree_cli.models.rules import RuleLearner
from ftree_cli.reports.plots.canvas import BLUE, GREY, VERMILION, figure, label, t_axis, t_label
from ftree_cli.reports.rules import term_weights, weight_meaning
from ftree_cli.rules.terms import Rule, Term

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_BARS = 20
MOST_CURVES = 12
MOST_PANELS_ACROSS = 4
LINE_HEIGHT = 0.16  # inches


def plot_terms(model: RuleLearner, path: str) -> None:
    if not model.terms:
        with figure(path, 5, 1) as canvas:
            canvas.text(0.5, 0.5, "The model has no terms besides its intercept.", ha="center", va="center")
    elif model.family == "gaussian" and any(len(grid) > 1 for grid in model.schema.grids.values()):
        _plot_curves(model, path)
    else:
        _plot_weights(model, path)


def _plot_weights(model: RuleLearner, path: str) -> None:
    """A panel for each class or response, in as many rows as that takes."""
    texts, steps = _labels_and_steps(model, MOST_BARS, 56)
    _, names, weights = term_weights(model)
    weights = weights[1 : len(texts) + 1] * steps[:, None]
    heights = np.array([text.count("\n") + 1.6 for text in texts])
    places = heights.cumsum() - heights / 2
    across = min(len(names), MOST_PANELS_ACROSS)
    down = -(-len(names) // across)
    width = 4.2 + (4.5 if across == 1 else 2.4 * across)
    with figure(path, width, 0.7 + down * (0.9 + LINE_HEIGHT * heights.sum())) as canvas:
        is_one_scale = model.family == "multinomial"
        panels = canvas.subplots(down, across, sharex=is_one_scale, sharey=True, squeeze=False).ravel()
        for axes, name, column in zip(panels, names, weights.T, strict=False):
            axes.barh(places, column, height=1.0, color=np.where(column >= 0, BLUE, VERMILION))
            axes.axvline(0, color=GREY, linewidth=0.8)
            axes.locator_params(axis="x", nbins=5 if across == 1 else 3)
            axes.tick_params(labelbottom=True)
            if len(names) > 1:
                axes.set_title(label(name, 24))
            meaning = weight_meaning(model) if len(names) == 1 else "its score" if is_one_scale else name
            axes.set_xlabel(label(f"Added to {meaning}", 60 if across == 1 else 28))
        for axes in panels[len(names) :]:
            axes.remove()
        panels[0].set_yticks(places, texts)
        panels[0].set_ylim(heights.sum(), 0)
        _add_title(canvas, model, len(texts))


def _plot_curves(model: RuleLearner, path: str) -> None:
    """A panel per term, on one scale for each response. Several responses stand side by side."""
    grids = dict(list(model.schema.grids.items())[:MOST_PANELS_ACROSS])
    texts, steps = _labels_and_steps(model, MOST_CURVES if len(grids) == 1 else MOST_CURVES // 2, 35)
    across = min(3, len(texts)) if len(grids) == 1 else len(grids)
    down = -(-len(texts) * len(grids) // across)
    title_lines = max(text.count("\n") + 1 for text in texts)
    with figure(path, max(3.5 * across, 5), 0.5 + down * (1.8 + LINE_HEIGHT * title_lines)) as canvas:
        for part, (name, grid) in enumerate(grids.items()):
            first = None
            for term, text in enumerate(texts):
                axes = canvas.add_subplot(down, across, term * len(grids) + part + 1, sharey=first)
                first = first or axes
                t, effect = t_axis(axes, grid), model.effects[term, model.schema.spans[name]] * steps[term]
                axes.axhline(0, color=GREY, linewidth=0.8)
                axes.plot(t, effect, "-" if grid.is_curve else "o", color=BLUE)
                axes.set(title=text, xlabel=t_label(grid), ylabel=label(f"Added to {name}", 22))
        _add_title(canvas, model, len(texts))


def _labels_and_steps(model: RuleLearner, most: int, width: int) -> tuple[list[str], Floats]:
    """Slopes are in many units, so a linear term is drawn for a step of one standard deviation."""
    terms = model.terms[:most]
    steps = np.where([term.kind == "linear" for term in terms], model.deviations[:most], 1.0)
    notes = [
        f"per {step:.3g} (1 SD)" if term.kind == "linear" else f"{100 * mean:.3g}% of rows"
        for term, step, mean in zip(terms, steps, model.means, strict=False)
    ]
    texts = [_wrapped(term, model.schema.columns, width) for term in terms]
    return [f"{text}\n{note}" for text, note in zip(texts, notes, strict=True)], steps


def _wrapped(term: Term, columns: Sequence[Predictor], width: int) -> str:
    """A long rule gets a line for each condition."""
    if isinstance(term, Rule) and len(term.text(columns)) > width:
        return "\n& ".join(label(each.text(columns[each.predictor]), width) for each in term.conditions)
    return label(term.text(columns), width)


def _add_title(canvas: Figure, model: RuleLearner, shown: int) -> None:
    total = len(model.terms)
    canvas.suptitle(
        "Terms, most important first" if shown == total else f"The {shown} most important of {total} terms"
    )
