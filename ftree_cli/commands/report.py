"""`ftree report`: one page to hand over."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ftree_cli import __version__
from ftree_cli.commands.files import Files
from ftree_cli.commands.models import forecaster_for, own_curve_paths, with_history
from ftree_cli.commands.option_names import with_option_names
from ftree_cli.commands.options import (
    DEFAULT_SEED,
    CurveLayout,
    CurvePaths,
    CurvePredictors,
    IdColumn,
    ModelPath,
    PlotChoices,
    Run,
    Seed,
    StartColumn,
    quantile_levels,
)
from ftree_cli.commands.planning import Outlook, Per, TotalsColumn, check_per
from ftree_cli.errors import UsageError

if TYPE_CHECKING:
    from ftree_cli.models.model import Model

USUAL_BAND = [0.1, 0.9]


def report(
    model_path: ModelPath,
    predictors_path: Annotated[
        str | None, Argument(metavar="PREDICTORS", help="Rows to forecast.", show_default=False)
    ] = None,
    curves: CurvePaths = None,
    *,
    output: Annotated[str, Option("--output", "-o", metavar="FILE.html", help="Where to write the page.")],
    response: Annotated[str | None, Option(metavar="NAME", help="Forecast only this response.")] = None,
    quantiles: Annotated[
        str | None, Option(metavar="LOW,HIGH", help="The ends of the bands.", show_default="0.1,0.9")
    ] = None,
    per: Per = None,
    outlook: Outlook,
    by: TotalsColumn = None,
    drawing: PlotChoices,
    curve_predictor: CurvePredictors = None,
    id_column: IdColumn = None,
    start: StartColumn = None,
    layout: CurveLayout,
    files: Files,
    seed: Seed = DEFAULT_SEED,
    run: Run,
) -> None:
    """Write one self-contained HTML page: accuracy, drivers, and any forecasts with their totals."""
    levels = quantile_levels(quantiles)
    if quantiles is not None and len(levels) != 2:
        raise UsageError(f"--quantiles {quantiles}: give the two ends of a band, such as 0.1,0.9.")
    if Path(output.removesuffix(".gz")).suffix.lower() not in ("", ".html", ".htm"):
        raise UsageError(f"-o {output}: name an .html file. A browser can print it to PDF.")
    check_per(per, cumulative=True)
    describes_rows = (
        outlook.is_asked
        or by
        or response
        or per
        or id_column
        or start
        or curve_predictor
        or drawing != PlotChoices()
    )
    if predictors_path is None and describes_rows:
        raise UsageError("These options describe rows to forecast. Give PREDICTORS too, or leave them out.")

    from ftree_cli.datasets.curve_sources import source_paths
    from ftree_cli.datasets.loading import read_new_rows, read_outcomes
    from ftree_cli.datasets.model_tables import has_own_curves, read_rows_table
    from ftree_cli.datasets.outcomes import has_targets
    from ftree_cli.datasets.plans import read_labels, with_groups
    from ftree_cli.forecasts.familiarity import report_training_rows, report_unfamiliar
    from ftree_cli.reports.console import collected_notices
    from ftree_cli.reports.explainers import explainer_of
    from ftree_cli.reports.page.accuracy import accuracy_section, measured_scores
    from ftree_cli.reports.page.drivers import drivers_section
    from ftree_cli.reports.page.markup import joined, page
    from ftree_cli.reports.page.outlook import rows_section, totals_section
    from ftree_cli.reports.page.training import data_section
    from ftree_cli.reports.page.views import Portfolio, views
    from ftree_cli.reports.quantities import forecast_name
    from ftree_cli.store.model_file import load_model
    from ftree_cli.tables.destinations import check_outputs, open_output
    from ftree_cli.tables.sources import source_name

    inputs = [path for path in (model_path, predictors_path, *(curves or [])) if path is not None]
    inputs += [*(outlook.history or []), *source_paths(curve_predictor)]
    check_outputs([output], inputs)
    model, jobs = load_model(model_path, True, run.threads), run.threads
    layout.check(
        [*(curves or []), *(outlook.history or []), *own_curve_paths(model, predictors_path)],
        None,
        curve_predictor,
    )
    levels = levels or (USUAL_BAND if _has_bands(model) else [])
    forecaster = forecaster_for(model, model_path, jobs, levels, False, response, outlook=outlook)
    learner, rows, data, measured, has_training_rows = model.learner, None, None, {}, False
    opening, closing = [], []
    with collected_notices() as notices:
        if predictors_path is not None:
            of_curves = {**vars(layout), "dialects": files.dialects(inputs[1:]), "jobs": jobs}
            table = read_rows_table(predictors_path, model.schema, **of_curves)
            reading = {
                "id_column": id_column,
                "curve_predictor": curve_predictor,
                "start": start,
                **of_curves,
            }
            with_curves = bool(curves or outlook.history)
            rows = read_new_rows(
                table, model.schema, with_curves=with_curves, with_starts=bool(start), **reading
            )
            rows, history = with_history(rows, forecaster, outlook, **of_curves)
            report_unfamiliar(model, rows, table.name)
            if (
                curves
                or has_targets(table, model.schema)
                or has_own_curves(table, model.schema, **vars(layout))
            ):
                data = read_outcomes(table, curves, model.schema, learner.training, **reading)
                has_training_rows = report_training_rows(model, data, table.name)
                measured = measured_scores(
                    forecaster_for(model, model_path, jobs, levels, False, response), data
                )
            labels = None if by is None else read_labels(rows, table, by)
            portfolio = Portfolio(with_groups(rows, table), history, labels, bool(start))
            each, totals = views(forecaster, portfolio, data, per, drawing.plot_ids)
            opening = [totals_section(totals, len(rows.ids), drawing.log_scale)] if totals else []
            closing = [rows_section(each, drawing.log_scale)]
        explainer = explainer_of(learner)
        sections = [
            *opening,
            accuracy_section(model, measured, levels, has_training_rows),
            drivers_section(
                learner, explainer, learner.training.predictors if learner.training else rows, seed, jobs
            ),
            data_section(model, explainer.method),
            *closing,
        ]
    names = [forecast_name(model.schema, name) for name in forecaster.schema.grids]
    title = f"{'Forecast' if rows else 'Model'} of {joined(names)}"
    sources = joined(list(dict.fromkeys(Path(source_name(path)).name for path in inputs)))
    notices = list(dict.fromkeys(map(with_option_names, notices)))
    with open_output(output, sources=inputs) as stream:
        stream.write(page(title, sections, notices, f"Made by ftree {__version__} from {sources}."))


def _has_bands(model: Model) -> bool:
    return model.errors is not None and model.errors.bands.keys() == model.schema.grids.keys()
