"""`ftree predict`: forecasts, their bands, and the reasons for them."""

from enum import StrEnum
from typing import Annotated

from typer import Option

from ftree_cli.commands.files import Files
from ftree_cli.commands.models import (
    baseline_hazard_of,
    check_threshold,
    errors_of,
    forecaster_for,
    survival_times,
    with_history,
)
from ftree_cli.commands.options import (
    DEFAULT_SEED,
    CurveLayout,
    CurvePredictors,
    IdColumn,
    ModelPath,
    PlotChoices,
    PlotPath,
    PredictorsPath,
    Quantiles,
    Run,
    Seed,
    StartColumn,
    TableOutput,
    quantile_levels,
)
from ftree_cli.commands.planning import PLANNING, Outlook, Per, TotalsColumn, check_per
from ftree_cli.errors import UsageError


class Total(StrEnum):
    age = "age"
    calendar = "calendar"


class OutputLayout(StrEnum):
    auto = "auto"
    long = "long"


def predict(
    model_path: ModelPath,
    predictors_path: PredictorsPath,
    *,
    out: TableOutput,
    response: Annotated[str | None, Option(metavar="NAME", help="Predict only this response.")] = None,
    layout: Annotated[
        OutputLayout, Option(case_sensitive=False, help="long gives id,response,t,mean even for one curve.")
    ] = OutputLayout.auto,
    quantiles: Quantiles = None,
    cumulative: Annotated[bool, Option("--cumulative", help="Integrate each curve over t.")] = False,
    per: Per = None,
    outlook: Outlook,
    total: Annotated[
        Total | None,
        Option(
            case_sensitive=False, help="Add the rows up, at equal age or by date.", rich_help_panel=PLANNING
        ),
    ] = None,
    by: TotalsColumn = None,
    samples: Annotated[
        int | None,
        Option(min=1, metavar="N", help="Give this many joint scenarios.", rich_help_panel=PLANNING),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            metavar="P", help="Call the second of two classes from this probability up.", show_default="0.5"
        ),
    ] = None,
    at: Annotated[
        str | None, Option(metavar="T1,T2", help="For a Cox model: the chance of surviving to these times.")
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
    curve_layout: CurveLayout,
    files: Files,
    seed: Seed = DEFAULT_SEED,
    run: Run,
) -> None:
    """Predict with any kind of model."""
    levels = quantile_levels(quantiles)
    if explain + per_tree + bool(levels) + bool(samples) > 1 or (explain and cumulative):
        raise UsageError(
            "Ask for one of --quantiles, --samples, --per-tree and --explain. --explain is not cumulative."
        )
    if (explain or per_tree) and (outlook.is_asked or total):
        raise UsageError(
            "--explain and --per-tree describe the model's own forecast, with no history, tail or total."
        )
    times = survival_times(at)
    if (times or threshold is not None) and (explain or per_tree or samples or total):
        raise UsageError(
            "--at and --threshold shape plain forecasts, with no reasons, trees, samples or total."
        )
    if (times and plot) or (threshold is not None and layout == OutputLayout.long):
        raise UsageError("--at has no plot, and --layout long calls no class for --threshold to change.")
    if by is not None and not total:
        raise UsageError("--by divides a total. Add --total age or --total calendar.")
    check_per(per, cumulative)
    if actual and (total or not plot):
        raise UsageError(
            "--actual adds rows' curves to a --plot of them. To measure accuracy, use `ftree score`."
        )
    if drawing != PlotChoices() and not plot:
        raise UsageError("--plot-ids and --log-scale shape a plot. Add --plot FILE.")
    curve_paths = [*(actual or []), *(outlook.history or [])]
    if start is not None and total != Total.calendar:
        curve_layout.check(curve_paths, start)

    from ftree_cli.datasets.curve_sources import source_paths
    from ftree_cli.datasets.loading import read_new_rows
    from ftree_cli.datasets.model_tables import read_rows_table
    from ftree_cli.datasets.plans import read_known_points, read_labels, with_groups
    from ftree_cli.forecasts.familiarity import report_training_curves, report_unfamiliar
    from ftree_cli.forecasts.scenarios import scenarios, total_scenarios
    from ftree_cli.forecasts.survival import hazard_schema, survival_curves, survival_schema
    from ftree_cli.forecasts.totals import Rollup, totals
    from ftree_cli.reports.explainers import explainer_of
    from ftree_cli.reports.forecasts import per_tree_table, samples_table, write_forecasts
    from ftree_cli.reports.plots.canvas import check_plot_path
    from ftree_cli.store.model_file import load_model
    from ftree_cli.tables.destinations import check_outputs
    from ftree_cli.tables.sources import source_name
    from ftree_cli.tables.writer import write_table

    check_plot_path(plot)
    inputs = [predictors_path, *curve_paths, *source_paths(curve_predictor)]
    check_outputs([out.output, plot], [model_path, *inputs])
    jobs = run.threads
    reading = {**vars(curve_layout), "dialects": files.dialects(inputs), "jobs": jobs}
    model = load_model(model_path, bool(levels or samples) or outlook.is_asked, jobs)
    baseline = baseline_hazard_of(model, times) if times else None
    check_threshold(threshold, model)
    if samples:
        errors_of(model, model_path)
    trees = explainer_of(model.learner).trees if per_tree else None
    if per_tree and trees is not model.learner:
        raise UsageError("--per-tree needs a tree, bagged trees or a random forest.")
    forecaster = forecaster_for(model, model_path, jobs, levels, cumulative, response, per, outlook)
    table, training = read_rows_table(predictors_path, model.schema, **reading), model.learner.training
    rows = read_new_rows(
        table,
        model.schema,
        id_column=id_column,
        with_curves=bool(curve_paths),
        with_starts=total == Total.calendar,
        curve_predictor=curve_predictor,
        start=start,
        **reading,
    )
    report_unfamiliar(model, rows, table.name)
    rows, history = with_history(rows, forecaster, outlook, **reading)
    if samples or (total and levels):
        rows = with_groups(rows, table)
    labels = None if by is None else read_labels(rows, table, by)
    del table
    rollup = Rollup.of(forecaster.schema, rows, labels, total == Total.calendar) if total else None
    summed = totals(forecaster, rows, history, rollup) if rollup and (plot or not samples) else None
    ids, schema = (rollup.names, rollup.schema) if rollup else (rows.ids, forecaster.schema)
    if plot:
        from ftree_cli.reports.panels import chosen, row_panels, titled, total_panels
        from ftree_cli.reports.plots.forecasts import plot_forecasts

        places = chosen(ids, drawing.plot_ids)
        if rollup and summed:
            panels = total_panels(forecaster, rollup, summed, places)
        else:
            truth = None
            if actual:
                _, truth = read_known_points(rows, actual, model.schema, training, "actual", **reading)
                if history is None or not training:  # a history starts from a row's held-out forecast
                    report_training_curves(model, rows, truth, source_name(predictors_path))
            panels = row_panels(forecaster, rows, places, truth, trees, history)
        plot_forecasts(titled(panels, len(ids)), plot, drawing.log_scale)

    if explain:
        write_table(
            explainer_of(model.learner).reasons(rows, response, neighbours, jobs), out.output, out.format
        )
    elif trees:
        write_table(per_tree_table(forecaster, trees, rows), out.output, out.format)
    elif samples:
        drawn = scenarios(forecaster, rows, history, samples, seed)
        drawn = iter(total_scenarios(drawn, rollup, samples)) if rollup else drawn
        write_table(samples_table(drawn, schema, ids), out.output, out.format)
    else:
        forecasts = [summed] if summed else forecaster.chunks(rows, history)
        if baseline:
            forecasts = survival_curves(forecaster, baseline, rows, times)
            schema = survival_schema(schema, times)
        elif schema.roles.event:
            schema = hazard_schema(schema)
        long = layout == OutputLayout.long or bool(total)
        write_forecasts(
            forecasts,
            schema,
            ids,
            out.output,
            out.format,
            levels=levels,
            long=long,
            threshold=threshold,
            jobs=jobs,
        )
