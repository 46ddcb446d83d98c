"""`ftree predict`: forecasts, their bands, and the reasons for them."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ftree_cli.commands.models import forecaster_for
from ftree_cli.commands.options import (
    CurveLayout,
    CurvePredictors,
    IdColumn,
    ModelPath,
    PlotChoices,
    PlotPath,
    PredictorsPath,
    Quantiles,
    Run,
    StartColumn,
    TableOutput,
    quantile_levels,
)
from ftree_cli.errors import UsageError
from ftree_cli.units import NAMED_UNITS

if TYPE_CHECKING:
    from ftree_cli.data import Floats, Predictors
    from ftree_cli.models.model import Model


class Layout(StrEnum):
    auto = "auto"
    long = "long"


def predict(
    model_path: ModelPath,
    predictors_path: PredictorsPath,
    *,
    out: TableOutput,
    response: Annotated[str | None, Option(metavar="NAME", help="Predict only this response.")] = None,
    layout: Annotated[
        Layout, Option(case_sensitive=False, help="long gives id,response,t,mean even for one curve.")
    ] = Layout.auto,
    quantiles: Quantiles = None,
    cumulative: Annotated[bool, Option("--cumulative", help="Integrate each curve over t.")] = False,
    per: Annotated[
        str | None,
        Option(metavar="UNIT", help="For --cumulative: values are rates per day, say, or amounts per step."),
    ] = None,
    per_tree: Annotated[bool, Option("--per-tree", help="Give each tree's forecast.")] = False,
    explain: Annotated[bool, Option("--explain", help="Give the reasons in place of the forecasts.")] = False,
    neighbours: Annotated[
        int, Option(min=1, metavar="K", help="How many similar observations explain a forest's forecast.")
    ] = 10,
    plot: PlotPath = None,
    drawing: PlotChoices,
    actual: Annotated[
        list[str] | None, Option(metavar="CURVES", help="Add these true curves to the plot.")
    ] = None,
    curve_predictor: CurvePredictors = None,
    id_column: IdColumn = None,
    start: StartColumn = None,
    actual_layout: CurveLayout,
    run: Run,
) -> None:
    """Predict with any kind of model."""
    levels = quantile_levels(quantiles)
    if explain + per_tree + bool(levels) > 1 or (explain and cumulative):
        raise UsageError(
            "Ask for one of --quantiles, --per-tree and --explain. --explain takes no --cumulative."
        )
    if per is not None and not cumulative:
        raise UsageError("--per says how to add values up. Add --cumulative, or leave it out.")
    if per not in (None, "step", *NAMED_UNITS):
        raise UsageError(f"--per {per}: give step, or one of {', '.join(NAMED_UNITS)}.")
    if actual and not plot:
        raise UsageError("--actual adds curves to a --plot. To measure accuracy, use `ftree score`.")
    if drawing != PlotChoices() and not plot:
        raise UsageError("--plot-ids and --log-scale shape a plot. Add --plot FILE.")
    if start is not None:
        actual_layout.check(actual, start)

    from ftree_cli.datasets.curve_sources import source_paths
    from ftree_cli.datasets.loading import read_new_rows
    from ftree_cli.forecasts.familiarity import report_unfamiliar
    from ftree_cli.reports.explainers import explainer_of
    from ftree_cli.reports.forecasts import per_tree_table, write_forecasts
    from ftree_cli.reports.plots.canvas import check_plot_path
    from ftree_cli.store.model_file import load_model
    from ftree_cli.tables.destinations import check_outputs
    from ftree_cli.tables.sources import source_name
    from ftree_cli.tables.writer import write_table

    check_plot_path(plot)
    check_outputs(
        [out.output, plot], [model_path, predictors_path, *(actual or []), *source_paths(curve_predictor)]
    )
    model = load_model(model_path, bool(levels), run.threads)
    trees = explainer_of(model.learner).trees if per_tree else None
    if per_tree and trees is not model.learner:
        raise UsageError("--per-tree needs a tree, bagged trees or a random forest.")
    forecaster = forecaster_for(model, model_path, run.threads, levels, cumulative, response, per)
    predictors = read_new_rows(
        predictors_path,
        model.schema,
        id_column=id_column,
        with_curves=bool(actual),
        curve_predictor=curve_predictor,
        **vars(actual_layout),
        start=start,
        jobs=run.threads,
    )
    report_unfamiliar(model, predictors, source_name(predictors_path))
    if plot:
        from ftree_cli.reports.panels import chosen, row_panels, titled
        from ftree_cli.reports.plots.forecasts import plot_forecasts

        truth = _actual_curves(actual, actual_layout, model, predictors) if actual else None
        panels = row_panels(forecaster, predictors, chosen(predictors.ids, drawing.plot_ids), truth, trees)
        plot_forecasts(titled(panels, len(predictors.ids)), plot, drawing.log_scale)

    if explain:
        reasons = explainer_of(model.learner).reasons(predictors, response, neighbours, run.threads)
        write_table(reasons, out.output, out.format)
    elif trees:
        write_table(per_tree_table(forecaster, trees, predictors), out.output, out.format)
    else:
        write_forecasts(
            forecaster.chunks(predictors),
            forecaster.schema,
            predictors.ids,
            out.output,
            out.format,
            levels=levels,
            long=layout == Layout.long,
            jobs=run.threads,
        )


def _actual_curves(paths: list[str], layout: CurveLayout, model: "Model", rows: "Predictors") -> "Floats":
    """A row per id, with NaN wherever the files say nothing."""
    import numpy as np

    from ftree_cli.datasets.curve_sets import read_curves_of
    from ftree_cli.datasets.known_axes import KnownAxes
    from ftree_cli.datasets.outcomes import TARGET_KINDS

    schema = model.schema
    if all(grid.kind in TARGET_KINDS for grid in schema.grids.values()):
        raise UsageError("--actual takes curves, and this model predicts a column. Use `ftree score`.")
    found = read_curves_of(rows, paths, KnownAxes.of(schema, model.learner.training), **vars(layout))
    curves = np.full((len(rows.ids), schema.width), np.nan)
    for response in found.responses:
        curves[found.rows, schema.spans[response.name]] = response.values
    return curves
