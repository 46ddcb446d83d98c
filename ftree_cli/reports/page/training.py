"""What the model learned from."""

import numpy as np

from ftree_cli.data import Dataset, Floats, Grid, Predictor, date_texts
from ftree_cli.models.model import Model
from ftree_cli.reports.page.markup import Html, Section, joined, numbers, percent, picture, table, tag
from ftree_cli.reports.plots.canvas import t_label
from ftree_cli.reports.plots.overviews import plot_outcomes
from ftree_cli.reports.quantities import forecast_name
from ftree_cli.wording import counted, listed

MOST_PREDICTORS = 40


def data_section(model: Model, method: str) -> Section:
    section, schema, training = Section("The data"), model.schema, model.learner.training
    targets = joined(
        [_response_text(forecast_name(schema, name), grid) for name, grid in schema.grids.items()]
    )
    source = f"It learned from {_rows_text(training)}." if training else "It keeps no training rows."
    section.parts.append(tag("p", f"The model is {method}. It predicts {targets}. {source}"))
    if training:
        section.findings.append(f"The model learned from {_rows_text(training)}.")
        caption = "The training outcomes."
        if any(grid.is_curve for grid in schema.grids.values()):
            caption += " Curves are shown by their median and their middle 80% at each point."
        section.parts.append(picture(lambda svg: plot_outcomes(training, svg), "Training outcomes", caption))
    section.parts.append(_predictors_table(model))
    if len(schema.inputs) > MOST_PREDICTORS:
        section.parts.append(tag("p", f"These are the first {MOST_PREDICTORS} of {len(schema.inputs):,}."))
    return section


def _rows_text(training: Dataset) -> str:
    rows = training.predictors
    text = counted(len(rows.ids), "row")
    if rows.groups is not None and rows.roles.group:
        text += f" in {counted(len(np.unique(rows.groups)), 'group')} by {rows.roles.group}"
    is_counted = any(column.name == rows.roles.date and column.kind != "date" for column in rows.columns)
    if rows.dates is not None and not is_counted and not np.isnan(rows.dates).all():
        first, last = date_texts(np.array([np.nanmin(rows.dates), np.nanmax(rows.dates)]))
        text += f", dated {first[:10]} to {last[:10]}"
    return text


def _response_text(name: str, grid: Grid) -> str:
    if grid.kind == "class":
        return f"{name} ({listed(grid.labels)})"
    if not grid.is_curve:
        return name
    first, last = (t if isinstance(t, str) else f"{t:g}" for t in grid.column()[[0, -1]])
    return f"{name} by {t_label(grid)} from {first} to {last}"


def _predictors_table(model: Model) -> Html:
    """Without training rows, the ranges are the model's rounded ones."""
    training, domain = model.learner.training, model.domain
    firsts = model.schema.input_bounds[:-1][:MOST_PREDICTORS].tolist()
    facts: dict[int, tuple[Floats, float]] = {}
    if training:
        for index, values in zip(firsts, training.predictors.values.T[firsts], strict=True):
            facts[index] = values[~np.isnan(values)], np.isnan(values).mean()
    elif domain:
        for entry, index in enumerate(domain.predictors.tolist()):
            facts[index] = np.array([domain.low[entry], domain.high[entry]]), domain.missing_share[entry]
    rows = []
    for index in firsts:
        column = model.schema.columns[index]
        values, missing = facts.get(index, (np.empty(0), np.nan))
        gaps = "under 1%" if 0 < missing < 0.01 else percent(missing)
        rows.append([(column.curve or column).name, _values_text(column, values), gaps])
    return table(["Predictor", "Values in training", "Missing"], rows, text_columns=2)


def _values_text(column: Predictor, values: Floats) -> str:
    if column.curve:
        return f"a curve of {len(column.curve.grid):,} points"
    if column.levels or not len(values):
        return listed(column.levels)
    ends = np.array([values.min(), values.max()])
    texts = [text[:10] for text in date_texts(ends)] if column.kind == "date" else numbers(*ends)
    return " to ".join(dict.fromkeys(texts))
