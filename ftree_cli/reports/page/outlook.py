"""The forecasts of the supplied rows, and their totals."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ftree_cli.data import Floats, Grid
from ftree_cli.reports.page.markup import Html, Section, joined, number, percent, picture, table, tag
from ftree_cli.reports.plots.canvas import t_label
from ftree_cli.reports.plots.forecasts import Panels, plot_forecasts
from ftree_cli.reports.quantities import forecast_name
from ftree_cli.wording import counted

MOST_DRAWN, MOST_LISTED = 6, 50


@dataclass(frozen=True)
class View:
    """The part of `count` rows or totals that the page shows. The first total is that of all rows."""

    count: int
    drawn: Panels | None
    listed: Panels | None  # cumulative, for curves
    produced: Floats | None = None  # (listed, responses): what their histories add up to


def totals_section(totals: View, row_count: int, log_scale: bool) -> Section:
    section = Section("The forecast in total", _parts(totals, "total", log_scale))
    if totals.listed:
        section.findings += _findings(totals, counted(row_count, "row"))
        if totals.listed.levels:
            text = "A total's band allows for errors that its rows share. It is not the sum of their bands."
            section.parts.append(tag("p", text))
    return section


def rows_section(rows: View, log_scale: bool) -> Section:
    return Section("Forecasts row by row", _parts(rows, "row", log_scale))


def _parts(view: View, noun: str, log_scale: bool) -> list[Html]:
    parts = []
    if drawn := view.drawn:
        caption = f"{len(drawn.ids)} of the {view.count:,} {noun}s. " * (len(drawn.ids) < view.count)
        if drawn.levels:
            caption += f"The shaded band should hold {_band(drawn)} of the actual values. "
        if drawn.is_extrapolated.any():
            caption += (
                "The dashed tail carries the decline on beyond the training data, which cannot test it."
            )
        draw = partial(plot_forecasts, drawn, log_scale=log_scale)
        names = [forecast_name(drawn.schema, name) for name in drawn.schema.grids]
        parts.append(picture(draw, f"Forecasts of {joined(names)} by {noun}", caption))
    if listed := view.listed:
        first = f", for the first {len(listed.ids)} of {view.count:,} {noun}s" * (
            len(listed.ids) < view.count
        )
        for index, (name, grid) in enumerate(listed.schema.grids.items()):
            if grid.is_curve or grid.kind in ("scalar", "class"):
                text = _quantity(forecast_name(listed.schema, name), grid, noun)
                parts += [tag("p", f"{text[0].upper()}{text[1:]}{first}:"), _table(view, index, noun)]
    return parts


def _table(view: View, response: int, noun: str) -> Html:
    listed = view.listed
    assert listed
    name, span = list(listed.schema.spans.items())[response]
    grid, end = listed.schema.grids[name], span.stop - 1
    if grid.kind == "class":
        headers, values = [f"{name} = {label}" for label in grid.labels], list(listed.mean[:, span].T)
    else:
        headers, values = ["Forecast"], [listed.mean[:, end]]
        if listed.levels:
            headers += [f"Low ({percent(listed.levels[0])})", f"High ({percent(listed.levels[-1])})"]
            values += [listed.quantiles[0, :, end], listed.quantiles[-1, :, end]]
        if view.produced is not None:
            headers += ["So far", "Remaining"]
            values += [view.produced[:, response], values[0] - view.produced[:, response]]
    text = percent if grid.kind == "class" and noun == "row" else number
    rows = [[id_, *map(text, row)] for id_, row in zip(listed.ids, np.column_stack(values), strict=True)]
    return table([noun.capitalize(), *headers], rows)


def _findings(totals: View, rows: str) -> list[str]:
    listed = totals.listed
    assert listed
    found = []
    for index, (name, span) in enumerate(listed.schema.spans.items()):
        grid, mean = listed.schema.grids[name], listed.mean[0, span]
        if grid.kind == "class":
            counts = [
                f"{number(mean[k])} with {name} = {grid.labels[k]}"
                for k in np.argsort(-mean, kind="stable")[:3]
            ]
            found.append(f"Of the {rows}, expect {joined(counts)}.")
        elif grid.is_curve or grid.kind == "scalar":
            text = f"For the {rows} together, {_quantity(name, grid, 'total')} is {number(mean[-1])}"
            if listed.levels:
                low, high = map(number, listed.quantiles[[0, -1], 0, span.stop - 1])
                text += f" ({_band(listed)} band: {low} to {high})"
            if totals.produced is not None:
                text += f", of which {number(mean[-1] - totals.produced[0, index])} is still to come"
            found.append(text + ".")
    return found


def _quantity(name: str, grid: Grid, noun: str) -> str:
    if grid.kind == "class":
        return f"the chances for {name}" if noun == "row" else f"the expected number of rows by {name}"
    if not grid.is_curve:
        return f"the forecast of {name}"
    end = grid.column()[-1]
    if isinstance(end, str):
        return f"cumulative {name} to {end}"
    if grid.axis and grid.axis.unit:
        return f"cumulative {name} to {'an age of ' * grid.axis.from_dates}{end:,g} {grid.axis.counts}"
    return f"the area under {name} up to {t_label(grid)} = {end:,g}"


def _band(panels: Panels) -> str:
    return percent(panels.levels[-1] - panels.levels[0])
