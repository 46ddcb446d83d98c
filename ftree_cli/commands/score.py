"""`ftree score`: accuracy on data with known outcomes, or on held-out training rows."""

from typing import Annotated

from typer import Argument

from ftree_cli.commands.models import errors_of, forecaster_for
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
    curve_predictor: CurvePredictors = None,
    id_column: IdColumn = None,
    start: StartColumn = None,
    layout: CurveLayout,
    run: Run,
) -> None:
    """Measure a model's accuracy on data with known outcomes, or print its held-out errors."""
    levels = quantile_levels(quantiles)
    if len(levels) == 1:
        raise UsageError("Coverage needs both ends of a band, such as --quantiles 0.1,0.9.")
    if predictors is None and (levels or id_column or curve_predictor or layout != CurveLayout()):
        raise UsageError("These options describe data to score. Give PREDICTORS too, or leave them out.")
    layout.check(curves, start, curve_predictor)

    from ftree_cli.datasets.curve_sources import source_paths
    from ftree_cli.datasets.loading import read_outcomes
    from ftree_cli.forecasts.familiarity import report_training_rows, report_unfamiliar
    from ftree_cli.forecasts.scores import scores
    from ftree_cli.reports.validation import validation_table
    from ftree_cli.store.model_file import load_model
    from ftree_cli.tables.destinations import check_outputs
    from ftree_cli.tables.sources import source_name
    from ftree_cli.tables.writer import write_table

    check_outputs([out.output], [model_path, predictors, *(curves or []), *source_paths(curve_predictor)])
    model = load_model(model_path, bool(levels) or predictors is None, run.threads)
    if predictors is None:
        write_table(validation_table(errors_of(model, model_path)), out.output, out.format)
        return
    forecaster = forecaster_for(model, model_path, run.threads, levels)
    data = read_outcomes(
        predictors,
        curves or [],
        model.schema,
        model.learner.training,
        id_column=id_column,
        start=start,
        curve_predictor=curve_predictor,
        **vars(layout),
        jobs=run.threads,
    )
    report_unfamiliar(model, data.predictors, source_name(predictors))
    report_training_rows(model, data, source_name(predictors))
    mean, bands = forecaster.forecast(data.predictors)
    rows = []
    for actual in data.responses:
        span = model.schema.spans[actual.name]
        found = scores(actual, mean[:, span], bands[..., span], data.predictors.weights)
        rows += [(actual.name, *metric) for metric in found.items()]
    if not rows:
        raise FtreeError(f"{', '.join(curves or [predictors])}: no outcome falls on the model's points.")
    write_table(
        dict(zip(("response", "metric", "value"), zip(*rows, strict=True), strict=True)),
        out.output,
        out.format,
    )
