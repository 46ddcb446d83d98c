"""`ftree rules`: fit RuleFit and print its terms."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from typer import Option

from ftree_cli.commands.files import Files
from ftree_cli.commands.options import (
    DEFAULT_SEED,
    Columns,
    CurveLayout,
    CurvePaths,
    PlotPath,
    PredictorsPath,
    Run,
    Seed,
)
from ftree_cli.errors import FtreeError, UsageError
from ftree_cli.rules.settings import MOST_CONDITIONS, MOST_TERMS, Direction, RuleSettings, Selector, TermKinds

if TYPE_CHECKING:
    from ftree_cli.data import Predictors
    from ftree_cli.rules.training import GivenTrees

TERMS = "Choosing terms"


@dataclass(frozen=True)
class TermOptions:
    max_terms: Annotated[
        int | None,
        Option(
            min=1, max=MOST_TERMS, metavar="N", help="Use at most this many terms.", rich_help_panel=TERMS
        ),
    ] = None
    max_conditions: Annotated[
        int,
        Option(min=1, max=MOST_CONDITIONS, metavar="N", help="Conditions in a rule.", rich_help_panel=TERMS),
    ] = RuleSettings.max_conditions
    select: Annotated[
        Selector,
        Option(metavar="NAME", help="auto, lasso, relaxed, forward or skope.", rich_help_panel=TERMS),
    ] = RuleSettings.select
    terms: Annotated[
        TermKinds, Option(metavar="KIND", help="both, rules or linear.", rich_help_panel=TERMS)
    ] = RuleSettings.terms
    winsorize: Annotated[
        float,
        Option(metavar="SHARE", help="Clip linear terms by this much at each end.", rich_help_panel=TERMS),
    ] = RuleSettings.winsorize
    monotone: Annotated[
        list[str] | None,
        Option(metavar="COL=up|down", help="The prediction may move one way only.", rich_help_panel=TERMS),
    ] = None
    min_precision: Annotated[
        float, Option(metavar="SHARE", help="For skope: a rule's least precision.", rich_help_panel=TERMS)
    ] = RuleSettings.min_precision
    min_recall: Annotated[
        float, Option(metavar="SHARE", help="For skope: a rule's least recall.", rich_help_panel=TERMS)
    ] = RuleSettings.min_recall

    def settings(self, seed: int) -> RuleSettings:
        if not 0 <= self.winsorize < 0.5:
            raise UsageError(f"--winsorize {self.winsorize:g}: give a share from 0 to below 0.5.")
        filters = (self.min_precision, self.min_recall)
        if not all(0 <= share <= 1 for share in filters):
            raise UsageError("--min-precision and --min-recall are shares from 0 to 1.")
        if self.select != "skope" and filters != (RuleSettings.min_precision, RuleSettings.min_recall):
            raise UsageError("--min-precision and --min-recall apply to --select skope. Add it.")
        if self.select == "skope" and self.terms == "linear":
            raise UsageError("--select skope keeps rules, so it cannot go with --terms linear.")
        chosen: dict[str, Any] = vars(self) | {"monotone": self._directions(), "seed": seed}
        return RuleSettings(**chosen)

    def _directions(self) -> dict[str, Direction]:
        directions: dict[str, Direction] = {}
        for text in self.monotone or ():
            name, _, word = text.rpartition("=")
            if not name or word not in ("up", "down"):
                raise UsageError(f"--monotone {text}: write COL=up or COL=down.")
            if directions.setdefault(name, "up" if word == "up" else "down") != word:
                raise UsageError(f"--monotone gives {name} both directions. Keep one.")
        return directions


def rules(
    predictors_path: PredictorsPath,
    curve_paths: CurvePaths = None,
    *,
    output: Annotated[
        str | None, Option("--output", "-o", metavar="MODEL", help="Save the model: .json or .json.gz.")
    ] = None,
    family: Annotated[
        Literal["auto", "gaussian", "binomial", "multinomial", "poisson"],
        Option(metavar="NAME", help="auto, gaussian, binomial, multinomial or poisson."),
    ] = "auto",
    table: Annotated[
        str | None, Option(metavar="FILE", help="Write the terms here.", show_default="standard output")
    ] = None,
    format: Annotated[
        str | None,
        Option("--format", metavar="FORMAT", help="Of the terms: table, csv, tsv, parquet or json."),
    ] = None,
    effect_curves: Annotated[
        str | None, Option(metavar="FILE", help="Write each term's effect curve, column-stacked.")
    ] = None,
    plot: PlotPath = None,
    options: TermOptions,
    from_model: Annotated[
        str | None,
        Option(metavar="MODEL", help="Take the rules from trees that `fit` grew.", rich_help_panel=TERMS),
    ] = None,
    columns: Columns,
    layout: CurveLayout,
    files: Files,
    seed: Seed = DEFAULT_SEED,
    run: Run,
) -> None:
    """Fit a few readable rules and slopes (RuleFit) to numbers, classes or curves."""
    settings = options.settings(seed)
    if from_model and (settings.select == "skope" or settings.terms == "linear"):
        raise UsageError(
            "--from-model supplies rules, which --select skope and --terms linear would not use."
        )
    if effect_curves and columns.target:
        raise UsageError("--effect-curves needs curves as the response. A target's effects are its weights.")
    columns.check(predictors_path, curve_paths, layout)

    from ftree_cli.datasets.curve_sources import source_paths
    from ftree_cli.datasets.loading import read_dataset
    from ftree_cli.forecasts.validation import validated
    from ftree_cli.models.gaps import with_smoothing
    from ftree_cli.models.rule_fitting import STAGES, fit_rules
    from ftree_cli.models.rules import RuleLearner
    from ftree_cli.reports.console import log_table, progress
    from ftree_cli.reports.curve_predictors import log_curve_predictors
    from ftree_cli.reports.plots.canvas import check_plot_path
    from ftree_cli.reports.plots.rules import plot_terms
    from ftree_cli.reports.rules import effect_curves_table, log_summary, terms_table
    from ftree_cli.reports.validation import log_contents, log_validation
    from ftree_cli.store.model_file import save_model
    from ftree_cli.tables.destinations import check_outputs
    from ftree_cli.tables.writer import write_table

    if table is None and "-" not in (output, effect_curves):
        table = "-"
    check_plot_path(plot)
    inputs = [predictors_path, *(curve_paths or ()), *source_paths(columns.curve_predictor), from_model]
    check_outputs([output, table, effect_curves, plot], inputs)
    data = read_dataset(
        predictors_path,
        curve_paths or [],
        **vars(columns),
        **vars(layout),
        dialects=files.dialects(inputs[:-1]),
        seed=seed,
        jobs=run.threads,
    )
    log_curve_predictors(data.schema)
    trees = (
        _trees_of(from_model, data.predictors, settings.max_conditions, run.threads) if from_model else None
    )
    with progress("Fitting rules", STAGES) as advance:
        fitting = fit_rules(data, settings, None if family == "auto" else family, trees, run.threads, advance)
    log_summary(fitting)
    final = with_smoothing(fitting, fitting.held_out(run.threads))
    learner = cast(RuleLearner, final.learner)
    if output or not run.quiet:
        model = validated(final, seed, run.threads)
        log_validation(model)
    if output:
        save_model(model, output)
        log_contents(model)
    if effect_curves:
        write_table(effect_curves_table(learner), effect_curves)
    if plot:
        plot_terms(learner, plot)
    if table:
        write_table(terms_table(learner), table, format)
    else:
        log_table(terms_table(learner))


def _trees_of(path: str, predictors: "Predictors", depth: int, jobs: int) -> "GivenTrees":
    from ftree_cli.models.rule_borrowing import borrowed_trees
    from ftree_cli.reports.explainers import explainer_of
    from ftree_cli.store.model_file import load_model

    if (trees := explainer_of(load_model(path).learner).trees) is None:
        raise FtreeError(f"{path} is a RuleFit model. --from-model takes one that `ftree fit` made.")
    return borrowed_trees(trees, predictors, depth, path, jobs)
