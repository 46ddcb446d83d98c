"""`ftree fit`: grow a tree, bagged trees, a random forest, or a forest blended with a Gaussian process."""

import contextlib
import math
from enum import StrEnum
from typing import Annotated, Any

from typer import Option

from ftree_cli.commands.costs import CostOptions, read_criterion
from ftree_cli.commands.files import Files
from ftree_cli.commands.options import (
    DEFAULT_SEED,
    ColumnOptions,
    CurveLayout,
    CurvePaths,
    PredictorsPath,
    Run,
    Seed,
)
from ftree_cli.errors import UsageError
from ftree_cli.trees.names import MAX_DEPTH, MAX_STRETCH, MOST_DEFAULT_TREES

SIZE, ENSEMBLES = "The size of a tree", "Ensembles"


class ModelType(StrEnum):
    single = "single"
    bagging = "bagging"
    randomforest = "randomforest"
    blend = "blend"


def fit(
    predictors: PredictorsPath,
    curves: CurvePaths = None,
    *,
    output: Annotated[
        str, Option("--output", "-o", metavar="MODEL", help="The model file (.json or .json.gz), or -.")
    ],
    type: Annotated[
        ModelType,
        Option(
            case_sensitive=False,
            metavar="TYPE",
            help="single, bagging, randomforest, or blend, the most accurate.",
        ),
    ] = ModelType.single,
    oob: Annotated[
        str | None,
        Option(metavar="FILE", help="Write the out-of-bag predictions (one tree: cross-validated)."),
    ] = None,
    costing: CostOptions,
    min_split: Annotated[
        int | None,
        Option(
            min=2,
            metavar="N",
            help="The fewest rows to split.",
            show_default="one tree: 20",
            rich_help_panel=SIZE,
        ),
    ] = None,
    min_bucket: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="The fewest rows in a leaf.",
            show_default="a third of min-split; ensembles: tuned",
            rich_help_panel=SIZE,
        ),
    ] = None,
    cp: Annotated[
        str | None,
        Option(
            metavar="SHARE|auto",
            help="A split must save this share of the root's cost; auto prunes by cross-validation.",
            show_default="0.005; ensembles: 0",
            rich_help_panel=SIZE,
        ),
    ] = None,
    max_depth: Annotated[
        int,
        Option(min=0, max=MAX_DEPTH, metavar="N", help="The most splits on a path.", rich_help_panel=SIZE),
    ] = MAX_DEPTH,
    trees: Annotated[
        int | None,
        Option(
            min=1,
            max=100_000,
            metavar="N",
            help="How many.",
            show_default=f"{MOST_DEFAULT_TREES}; fewer where a large table needs no more",
            rich_help_panel=ENSEMBLES,
        ),
    ] = None,
    mtry: Annotated[
        str | None,
        Option(
            metavar="COUNT|auto",
            help="Predictors tried at each split.",
            show_default="forests: auto; else all",
            rich_help_panel=ENSEMBLES,
        ),
    ] = None,
    shrink: Annotated[
        float | None,
        Option(
            min=0,
            metavar="N",
            help="Pull leaves toward their ancestors, by this many rows.",
            rich_help_panel=ENSEMBLES,
        ),
    ] = None,
    stretch: Annotated[
        float | None,
        Option(
            min=0,
            max=MAX_STRETCH,
            metavar="S",
            help="Scale forecasts' distance from the mean curve.",
            rich_help_panel=ENSEMBLES,
        ),
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Grow on this Dask cluster.", rich_help_panel=ENSEMBLES)
    ] = None,
    columns: ColumnOptions,
    layout: CurveLayout,
    files: Files,
    seed: Seed = DEFAULT_SEED,
    run: Run,
) -> None:
    """Grow a tree, bagged trees, a random forest, or a forest blended with a Gaussian process."""
    is_single = type == ModelType.single
    for option, value in {
        "--trees": trees,
        "--scheduler": scheduler,
        "--shrink": shrink,
        "--stretch": stretch,
    }.items():
        if is_single and value is not None:
            raise UsageError(f"{option} is for ensembles. Add --type randomforest or --type bagging.")
        if isinstance(value, float) and not math.isfinite(value):
            raise UsageError(f"{option} must be a number.")
    cp_value, mtry_value = _auto_or(cp, "--cp", float, 0), _auto_or(mtry, "--mtry", int, 1)
    if cp_value == "auto" and not is_single:
        raise UsageError("--cp auto prunes a single tree. Ensembles tune their leaf size instead.")
    columns.check(predictors, curves, layout)

    from ftree_cli.commands.first_fit import compile_alongside
    from ftree_cli.datasets.curve_sources import source_paths
    from ftree_cli.datasets.loading import read_dataset
    from ftree_cli.forecasts.validation import validated
    from ftree_cli.models.gaps import with_smoothing
    from ftree_cli.models.tree_fitting import TreeOptions, fit_trees
    from ftree_cli.reports import summaries
    from ftree_cli.reports.console import progress
    from ftree_cli.reports.forecasts import write_held_out
    from ftree_cli.reports.validation import log_contents, log_validation
    from ftree_cli.store.model_file import save_model
    from ftree_cli.tables.destinations import check_outputs
    from ftree_cli.trees.sizing import fewest_trees

    sources = [predictors, *(curves or []), *source_paths(columns.curve_predictor)]
    inputs = [*sources, costing.matrix_path, costing.sigma_inv, costing.function_path]
    check_outputs([output, oob], inputs)
    dialects = files.dialects([*sources, costing.matrix_path, costing.sigma_inv])
    if run.threads > 1:
        compile_alongside()
    forms: dict[str, Any] = {"curve_components": type == ModelType.blend, "seed": seed}
    with _executor(scheduler, run.threads) as executor:
        data = read_dataset(
            predictors,
            curves or [],
            **vars(columns),
            **vars(layout),
            **forms,
            dialects=dialects,
            jobs=run.threads,
        )
        if type == ModelType.blend and (
            classes := [each.name for each in data.responses if each.grid.kind == "class"]
        ):
            raise UsageError(
                f"{classes[0]} holds classes, and a blend predicts numbers and curves. "
                "Use --type randomforest, or `ftree rules`."
            )
        options = TreeOptions(
            criterion=read_criterion(costing, data, dialects, run.threads),
            type="single" if is_single else "bagging" if type == ModelType.bagging else "randomforest",
            # In a blend the forest is only a part of the forecast, so more trees would not repay their time.
            trees=trees or (fewest_trees(len(data.predictors.ids)) if type == ModelType.blend else None),
            mtry=mtry_value,
            min_split=min_split,
            min_bucket=min_bucket,
            max_depth=max_depth,
            cp=cp_value,
            shrink=shrink,
            stretch=stretch,
            seed=seed,
        )
        summaries.log_data(data)
        with progress("Growing trees", 1 if is_single else options.trees or MOST_DEFAULT_TREES) as advance:
            fitting = fit_trees(data, options, run.threads, executor, advance)

    if type == ModelType.blend:
        from ftree_cli.models.blend_fitting import fit_blend

        blend = fit_blend(fitting, seed, run.threads, every_row=bool(oob))
        final = with_smoothing(blend, blend.held_out(run.threads))
    else:
        final = with_smoothing(fitting, fitting.held_out(run.threads, every_row=bool(oob)))
    model = validated(final, seed, run.threads, costing.arg_step)
    if oob:
        write_held_out(final.held_out(run.threads), data, oob, run.threads)
    save_model(model, output, sources, run.threads)
    if not run.quiet:
        summaries.log_trees(fitting)
        if type == ModelType.blend:
            summaries.log_blend(blend)
        log_validation(model)
        log_contents(model)


def _auto_or(text: str | None, option: str, kind: type, least: int) -> Any:
    if text is None or text.lower() == "auto":
        return text and "auto"
    with contextlib.suppress(ValueError):
        if least <= kind(text) < math.inf:
            return kind(text)
    raise UsageError(f"{option} {text}: give auto, or a {'whole ' * (kind is int)}number from {least}.")


def _executor(scheduler: str | None, jobs: int) -> contextlib.AbstractContextManager[Any]:
    from ftree_cli.trees.cluster import on_cluster
    from ftree_cli.trees.ensemble import on_threads

    return on_cluster(scheduler) if scheduler else contextlib.nullcontext(on_threads(jobs))
