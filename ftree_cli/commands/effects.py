"""`ftree effects`: how predictors move the prediction, alone and together."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from ftree_cli.commands.files import Files
from ftree_cli.commands.models import read_rows
from ftree_cli.commands.options import (
    DEFAULT_SEED,
    CurveLayout,
    CurvePredictors,
    IdColumn,
    ModelPath,
    OptionalPredictorsPath,
    PlotPath,
    Run,
    Seed,
    TableOutput,
)
from ftree_cli.errors import UsageError
from ftree_cli.names import Names, loosely

if TYPE_CHECKING:
    from ftree_cli.data import Schema


def effects(
    model_path: ModelPath,
    predictors_path: OptionalPredictorsPath = None,
    *,
    out: TableOutput,
    of: Annotated[
        str | None, Option(metavar="COL[,COL]", help="Partial dependence on one or two predictors.")
    ] = None,
    scaled: Annotated[
        str | None,
        Option("--with", metavar="A,B", help="Scale these predictors in proportion to the first of --of."),
    ] = None,
    grid: Annotated[int, Option(min=2, help="The most values to try of a numeric predictor.")] = 20,
    interactions: Annotated[
        bool, Option("--interactions", help="Friedman's H for each predictor and the strongest pairs.")
    ] = False,
    sample: Annotated[int, Option(min=2, help="The most rows to compute H on.")] = 200,
    plot: PlotPath = None,
    curve_predictor: CurvePredictors = None,
    id_column: IdColumn = None,
    layout: CurveLayout,
    files: Files,
    seed: Seed = DEFAULT_SEED,
    run: Run,
) -> None:
    """Partial dependence and interaction strength, for any kind of model."""
    if scaled is not None and not of:
        raise UsageError("--with scales predictors in proportion to another. Name that one with --of COL.")
    if bool(of) == interactions:
        raise UsageError("Ask for either --of COL[,COL] or --interactions.")
    layout.check_new_rows(predictors_path, curve_predictor)

    import numpy as np

    from ftree_cli.datasets.curve_sources import source_paths
    from ftree_cli.forecasts.correlated import report_correlated
    from ftree_cli.forecasts.effects import dependence, interaction_strengths
    from ftree_cli.reports.explanations import dependence_table
    from ftree_cli.reports.layouts import from_rows
    from ftree_cli.reports.plots.canvas import check_plot_path
    from ftree_cli.reports.plots.effects import plot_dependence, plot_interactions
    from ftree_cli.store.model_file import load_model
    from ftree_cli.tables.destinations import check_outputs
    from ftree_cli.tables.writer import write_table

    check_plot_path(plot)
    check_outputs([out.output, plot], [model_path, predictors_path, *source_paths(curve_predictor)])
    learner = load_model(model_path).learner
    if predictors_path:
        rows = read_rows(predictors_path, learner.schema, id_column, curve_predictor, layout, files, run)
    elif learner.training:
        rows = learner.training.predictors
    else:
        raise UsageError("A RuleFit model holds no data to average over: ftree effects MODEL PREDICTORS")

    if of:
        varied = _predictors_named("--of", of, learner.schema)
        if len(varied) > 2 or len(set(varied)) < len(varied):
            raise UsageError(f"--of {of}: name one predictor, or two different ones.")
        followers = [] if scaled is None else _scaled_predictors(scaled, varied, learner.schema)
        found = dependence(learner, rows, varied, grid, run.threads, followers)
        report_correlated(rows, varied, followers)
        if plot:
            plot_dependence(found, learner, plot)
        write_table(dependence_table(found, learner.schema), out.output, out.format)
    else:
        strengths = interaction_strengths(
            learner, np.random.default_rng(seed).permutation(rows.values)[:sample], run.threads
        )
        if plot:
            plot_interactions(strengths, plot)
        write_table(from_rows(("predictor", "other", "h"), strengths), out.output, out.format)


def _scaled_predictors(text: str, varied: list[int], schema: Schema) -> list[int]:
    chosen = list(dict.fromkeys(_predictors_named("--with", text, schema)))
    if set(chosen) & set(varied):
        raise UsageError(f"--with {text}: name other predictors than those of --of.")
    for column in (schema.columns[index] for index in (varied[0], *chosen)):
        if column.kind != "number":
            raise UsageError(f"--with scales numbers in proportion, and {column.name} is not a number.")
    return chosen


def _predictors_named(option: str, of: str, schema: Schema) -> list[int]:
    known, curves = Names(schema.names), {loosely(curve.name): curve for curve in schema.curves}
    chosen = []
    for word in [of] if known.find(of) else map(str.strip, of.split(",")):
        if not (found := known.find(word)):
            if curve := curves.get(loosely(word)):
                raise UsageError(
                    f"{option} {word}: a whole curve has no single value to vary. Name one of its points, "
                    f"as in {option} {curve.columns[len(curve.anchors) // 2].name!r}, or see which "
                    "stretch matters with `ftree importance --by-stretch`."
                )
            points = [f"{each.columns[0].name}, {each.columns[1].name}, ..." for each in curves.values()]
            columns = [column.name for column in schema.columns if not column.curve]
            raise UsageError(f"{option} {word}: the model's predictors are {', '.join(columns + points)}.")
        chosen.append(found[0])
    return chosen
