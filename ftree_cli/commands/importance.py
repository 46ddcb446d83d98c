"""`ftree importance`: which predictors matter."""

from enum import StrEnum
from typing import Annotated, cast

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


class Method(StrEnum):
    sensitivity = "sensitivity"
    gain = "gain"
    permutation = "permutation"


def importance(
    model_path: ModelPath,
    predictors_path: OptionalPredictorsPath = None,
    *,
    out: TableOutput,
    method: Annotated[
        Method | None,
        Option(case_sensitive=False, help="For trees.", show_default="sensitivity; ensembles: permutation"),
    ] = None,
    by_time: Annotated[bool, Option("--by-time", help="For trees: importance at each t.")] = False,
    by_stretch: Annotated[
        bool, Option("--by-stretch", help="For curves that are predictors: importance along each.")
    ] = False,
    local: Annotated[
        bool, Option("--local", help="For RuleFit: importance at each row of PREDICTORS.")
    ] = False,
    plot: PlotPath = None,
    curve_predictor: CurvePredictors = None,
    id_column: IdColumn = None,
    layout: CurveLayout,
    files: Files,
    seed: Seed = DEFAULT_SEED,
    run: Run,
) -> None:
    """Rank the predictors of any kind of model."""
    layout.check_new_rows(predictors_path, curve_predictor)
    if by_stretch and (by_time or local):
        raise UsageError("--by-stretch cannot go with --by-time or --local. Ask for one of them.")

    from ftree_cli.datasets.curve_sources import source_paths
    from ftree_cli.reports.curve_predictors import ColumnSets, stretch_table
    from ftree_cli.reports.explainers import ImportanceOptions, TermExplainer, explainer_of
    from ftree_cli.reports.explanations import importance_table
    from ftree_cli.reports.plots.canvas import check_plot_path
    from ftree_cli.reports.plots.importance import plot_importance, plot_stretches
    from ftree_cli.store.model_file import load_model
    from ftree_cli.tables.destinations import check_outputs
    from ftree_cli.tables.writer import write_table

    check_plot_path(plot)
    check_outputs([out.output, plot], [model_path, predictors_path, *source_paths(curve_predictor)])
    model = load_model(model_path)
    explainer, rows = explainer_of(model.learner), None
    if explainer.trees and (predictors_path or local):
        raise UsageError("PREDICTORS and --local are for RuleFit. Trees are judged on their training data.")
    if not explainer.trees and (method or by_time):
        raise UsageError(
            "--method and --by-time are for trees. `rules --effect-curves` shows effects over t."
        )
    if local and not predictors_path:
        raise UsageError("--local needs the rows: ftree importance MODEL PREDICTORS --local")
    if predictors_path:
        rows = read_rows(predictors_path, model.schema, id_column, curve_predictor, layout, files, run)
    if by_stretch:
        if not model.schema.curves:
            raise UsageError("--by-stretch needs a model that was fitted with --curve-predictor.")
        sets = ColumnSets.of(model.schema)
        found = explainer.importance(ImportanceOptions(method, False, rows, seed, sets.bounds), run.threads)
        if plot:
            plot_stretches(found, sets, plot)
        write_table(stretch_table(found, sets), out.output, out.format)
        return
    found = explainer.importance(ImportanceOptions(method, by_time, rows, seed), run.threads)
    if plot:
        plot_importance(found, model.schema, plot)
    if local and rows:
        write_table(cast(TermExplainer, explainer).local_importance(rows), out.output, out.format)
    else:
        write_table(importance_table(found, model.schema), out.output, out.format)
