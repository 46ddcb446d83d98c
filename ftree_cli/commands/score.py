"""`ftree score`: accuracy on data with known outcomes."""

from ftree_cli.commands.options import (
    CurveLayout,
    CurvePaths,
    IdColumn,
    ModelPath,
    PredictorsPath,
    Quantiles,
    Run,
    TableOutput,
    quantile_levels,
)
from ftree_cli.errors import FtreeError, UsageError


def score(
    model_path: ModelPath,
    predictors: PredictorsPath,
    curves: CurvePaths = None,
    *,
    out: TableOutput,
    quantiles: Quantiles = None,
    id_column: IdColumn = None,
    layout: CurveLayout,
    run: Run,
) -> None:
    """Measure a model's accuracy on data with known outcomes."""
    levels = quantile_levels(quantiles)
    if len(levels) == 1:
        raise UsageError("Coverage needs both ends of a band, such as --quantiles 0.1,0.9.")
    layout.check(curves)

    from ftree_cli.datasets.loading import read_outcomes
    from ftree_cli.models.forecasts import Forecaster
    from ftree_cli.models.scores import scores
    from ftree_cli.store.model_file import load_model
    from ftree_cli.tables.destinations import check_outputs
    from ftree_cli.tables.writer import write_table

    check_outputs([out.output], [model_path, predictors, *(curves or [])])
    model = load_model(model_path)
    forecaster = Forecaster(model, run.threads, levels)
    data = read_outcomes(
        predictors, curves or [], model.schema, id_column=id_column, **vars(layout), jobs=run.threads
    )
    mean, bands = forecaster.forecast(data.predictors.values)
    rows = []
    for actual in data.responses:
        span = model.schema.spans[actual.name]
        rows += [(actual.name, *found) for found in scores(actual, mean[:, span], bands[..., span]).items()]
    if not rows:
        raise FtreeError(f"{', '.join(curves or [predictors])}: no outcome falls on the model's points.")
    write_table(
        dict(zip(("response", "metric", "value"), zip(*rows, strict=True), strict=True)),
        out.output,
        out.format,
    )
