"""`ftree score`: accuracy on data with known outcomes, or on held-out training rows."""

from collections.abc import Sequence
from typing import Annotated

from typer import Argument, Option

from ftree_cli.commands.files import Files
from ftree_cli.commands.models import errors_of, forecaster_for, own_curve_paths
from ftree_cli.commands.options import (
    CurveLayout,
    CurvePaths,
    CurvePredictors,
    IdColumn,
    ModelPath,
    Quantiles,
    Run,
    StartColumn,
    TableOutput,
    quantile_levels,
)
from ftree_cli.commands.planning import Per, check_per
from ftree_cli.errors import FtreeError, UsageError


def score(
    model_path: ModelPath,
    predictors: Annotated[
        str | None,
        Argument(
            metavar="PREDICTORS", help="Rows with known outcomes.", show_default="the model's own validation"
        ),
    ] = None,
    curves: CurvePaths = None,
    *,
    out: TableOutput,
    quantiles: Quantiles = None,
    by: Annotated[
        str | None, Option(metavar="t|id|COL", help="Score each point, row or value of COL apart.")
    ] = None,
    cumulative: Annotated[bool, Option("--cumulative", help="Score the cumulative curves.")] = False,
    per: Per = None,
    known: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Give each row's first N points as history, and score the rest."),
    ] = None,
    plot: Annotated[
        str | None, Option(metavar="FILE", help="Also draw a calibration plot: .png, .svg or .pdf.")
    ] = None,
    curve_predictor: CurvePredictors = None,
    id_column: IdColumn = None,
    start: StartColumn = None,
    layout: CurveLayout,
    files: Files,
    run: Run,
) -> None:
    """Measure a model's accuracy on data with known outcomes, or print its held-out errors."""
    levels = quantile_levels(quantiles)
    if len(levels) == 1:
        raise UsageError("Coverage needs both ends of a band, such as --quantiles 0.1,0.9.")
    check_per(per, cumulative)
    if predictors is None and (
        levels
        or by
        or cumulative
        or known
        or plot
        or id_column
        or curve_predictor
        or start
        or layout != CurveLayout()
        or files != Files()
    ):
        raise UsageError("These options describe data to score. Give PREDICTORS too, or leave them out.")
    if plot and (cumulative or known):
        raise UsageError("--plot draws the model's own forecasts, without --cumulative or --known.")

    from ftree_cli.datasets.curve_sources import source_paths
    from ftree_cli.datasets.loading import read_outcomes
    from ftree_cli.datasets.model_tables import read_rows_table
    from ftree_cli.datasets.plans import read_labels
    from ftree_cli.forecasts.familiarity import report_training_rows, report_unfamiliar
    from ftree_cli.forecasts.lookback import BY_POINT, LookBack
    from ftree_cli.reports.layouts import from_rows
    from ftree_cli.reports.plots.calibration import plot_calibration
    from ftree_cli.reports.plots.canvas import check_plot_path
    from ftree_cli.reports.validation import validation_table
    from ftree_cli.store.model_file import load_model
    from ftree_cli.tables.destinations import check_outputs
    from ftree_cli.tables.writer import write_table

    check_plot_path(plot)
    inputs = [predictors, *(curves or []), *source_paths(curve_predictor)]
    check_outputs([out.output, plot], [model_path, *inputs])
    model = load_model(model_path, bool(levels or known) or predictors is None, run.threads)
    if predictors is None:
        write_table(validation_table(errors_of(model, model_path)), out.output, out.format)
        return
    if plot and model.schema.roles.event:
        raise UsageError("--plot needs forecasts of the outcome, and a Cox model gives relative hazards.")
    forecaster = forecaster_for(model, model_path, run.threads, levels, cumulative, per=per)
    layout.check(curves or own_curve_paths(model, predictors), start, curve_predictor)
    reading = {**vars(layout), "dialects": files.dialects(inputs), "jobs": run.threads}
    table = read_rows_table(predictors, model.schema, **reading)
    data = read_outcomes(
        table,
        curves or [],
        model.schema,
        model.learner.training,
        id_column=id_column,
        start=start,
        curve_predictor=curve_predictor,
        **reading,
    )
    report_unfamiliar(model, data.predictors, table.name)
    # With a history, a training row gets its held-out forecast, so its score is not optimistic.
    if not (known and model.learner.training):
        report_training_rows(model, data, table.name)
    subsets: Sequence[str] | None
    if by is None:
        subsets = None
    elif by.lower() == BY_POINT:
        subsets = BY_POINT
    elif by.lower() == "id":
        subsets = data.predictors.ids
    else:
        subsets = read_labels(data.predictors, table, by)
    look_back = LookBack.of(forecaster, data, known)
    rows = [
        (found.response, found.subset, *metric)
        for found in look_back.scores(subsets)
        for metric in found.metrics.items()
    ]
    if not rows:
        after = f" after the first {known}" if known else ""
        raise FtreeError(
            f"{', '.join(curves or [predictors])}: no outcome falls on the model's points{after}."
        )
    if plot:
        plot_calibration(data, look_back.mean, model.schema, plot)
    columns = from_rows(("response", "by", "metric", "value"), rows)
    write_table(
        {name: cells for name, cells in columns.items() if name != "by" or by}, out.output, out.format
    )
