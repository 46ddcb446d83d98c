"""`ftree rules`: fit RuleFit and print its terms."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

from typer import Option

from ftree_cli.commands.files import Files
from ftree_cli.commands.options import (
    DEFAULT_SEED,
    ColumnOptions,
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
    from ftree_cli.data import Dataset
    from ftree_cli.rules.training import GivenTrees

TERMS, OUTCOME = "Choosing terms", "The outcome"
RULE_MAKERS = ("search", "skope")


@dataclass(frozen=True)
class OutcomeOptions:
    family: Annotated[
        Literal["auto", "gaussian", "binomial", "multinomial", "poisson", "gamma", "tweedie", "cox"],
        Option(
            metavar="NAME",
            help="auto, gaussian, binomial, multinomial, poisson, gamma, tweedie or cox.",
            rich_help_panel=OUTCOME,
        ),
    ] = "auto"
    power: Annotated[
        float | None,
        Option(
            metavar="P", help="For tweedie: between 1 and 2.", show_default="1.5", rich_help_panel=OUTCOME
        ),
    ] = None
    exposure: Annotated[
        str | None,
        Option(metavar="COL", help="Model the target per unit of this column.", rich_help_panel=OUTCOME),
    ] = None
    event: Annotated[
        str | None,
        Option(
            metavar="COL", help="For cox: 1 for an event, 0 for a censored time.", rich_help_panel=OUTCOME
        ),
    ] = None
    positive: Annotated[
        str | None,
        Option(
            metavar="CLASS",
            help="Of two classes, the one whose odds are modelled.",
            show_default="the second",
            rich_help_panel=OUTCOME,
        ),
    ] = None

    def check(self, has_curves: bool) -> None:
        if self.power is not None and self.family != "tweedie":
            raise UsageError("--power goes with --family tweedie.")
        if self.power is not None and not 1 < self.power < 2:
            raise UsageError(f"--power {self.power:g}: give a number between 1 (poisson) and 2 (gamma).")
        if self.event is None and self.family == "cox":
            raise UsageError("--family cox needs --event COL, which tells events from censored times.")
        if self.event is not None and self.family not in ("auto", "cox"):
            raise UsageError("--event goes with --family cox.")
        has_log_link = self.family in ("auto", "poisson", "gamma", "tweedie") and self.event is None
        if self.exposure is not None and not has_log_link:
            raise UsageError("--exposure goes with --family poisson, gamma or tweedie.")
        if has_curves and (self.exposure, self.event) != (None, None):
            raise UsageError("--exposure and --event describe a single --target, and not curves.")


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
        Option(metavar="NAME", help="auto, search, lasso, relaxed, forward or skope.", rich_help_panel=TERMS),
    ] = RuleSettings.select
    terms: Annotated[
        TermKinds, Option(metavar="KIND", help="both, rules or linear.", rich_help_panel=TERMS)
    ] = RuleSettings.terms
    winsorize: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="Clip linear terms by this much at each end.",
            show_default="by validation",
            rich_help_panel=TERMS,
        ),
    ] = None
    min_support: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="The least share of rows on either side of a rule.",
            show_default="1%, and 10 rows",
            rich_help_panel=TERMS,
        ),
    ] = None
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

    def settings(self, outcome: OutcomeOptions, seed: int) -> RuleSettings:
        for option, share in {"--winsorize": self.winsorize, "--min-support": self.min_support}.items():
            if share is not None and not 0 <= share < 0.5:
                raise UsageError(f"{option} {share:g}: give a share from 0 to below 0.5.")
        filters = (self.min_precision, self.min_recall)
        if not all(0 <= share <= 1 for share in filters):
            raise UsageError("--min-precision and --min-recall are shares from 0 to 1.")
        if self.select != "skope" and filters != (RuleSettings.min_precision, RuleSettings.min_recall):
            raise UsageError("--min-precision and --min-recall apply to --select skope. Add it.")
        if self.select in RULE_MAKERS and self.terms == "linear":
            raise UsageError(f"--select {self.select} makes rules, so it cannot go with --terms linear.")
        chosen: dict[str, Any] = vars(self) | {"monotone": self._directions(), "seed": seed}
        return RuleSettings(**chosen, power=outcome.power or RuleSettings.power, positive=outcome.positive)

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
    calibration_plot: Annotated[
        str | None, Option(metavar="FILE", help="Draw held-out forecasts against the outcomes.")
    ] = None,
    outcome: OutcomeOptions,
    options: TermOptions,
    from_model: Annotated[
        str | None,
        Option(metavar="MODEL", help="Take the rules from trees that `fit` grew.", rich_help_panel=TERMS),
    ] = None,
    columns: ColumnOptions,
    layout: CurveLayout,
    files: Files,
    seed: Seed = DEFAULT_SEED,
    run: Run,
) -> None:
    """Fit a few readable rules and slopes (RuleFit) to numbers, classes, rates, survival or curves."""
    outcome.check(bool(curve_paths) or (layout.locates_curves and not columns.target))
    settings = options.settings(outcome, seed)
    if from_model and (settings.select in RULE_MAKERS or settings.terms == "linear"):
        raise UsageError(
            "--from-model supplies rules, which --select search or skope and --terms linear would not use."
        )
    if calibration_plot and outcome.event is not None:
        raise UsageError("--calibration-plot needs forecasts of the outcome, and cox gives relative hazards.")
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
    from ftree_cli.reports.plots.calibration import plot_calibration
    from ftree_cli.reports.plots.canvas import check_plot_path
    from ftree_cli.reports.plots.rules import plot_terms
    from ftree_cli.reports.rules import effect_curves_table, log_summary, narrowed, terms_table, write_terms
    from ftree_cli.reports.validation import log_contents, log_validation
    from ftree_cli.store.model_file import save_model
    from ftree_cli.tables.destinations import check_outputs
    from ftree_cli.tables.writer import write_table

    if table is None and "-" not in (output, effect_curves):
        table = "-"
    check_plot_path(plot)
    check_plot_path(calibration_plot, "calibration_plot")
    tables = [predictors_path, *(curve_paths or ()), *source_paths(columns.curve_predictor)]
    check_outputs([output, table, effect_curves, plot, calibration_plot], [*tables, from_model])
    reading = {**vars(columns), **vars(layout), "exposure": outcome.exposure, "event": outcome.event}
    reading["dialects"] = files.dialects(tables)
    data = read_dataset(predictors_path, curve_paths or [], **reading, seed=seed, jobs=run.threads)
    log_curve_predictors(data.schema)
    trees = _trees_of(from_model, data, settings.max_conditions, run.threads) if from_model else None
    with progress("Fitting rules", STAGES) as advance:
        family = None if outcome.family == "auto" else outcome.family
        fitting = fit_rules(data, settings, family, trees, run.threads, advance)
    final = with_smoothing(fitting, fitting.held_out(run.threads))
    log_summary(fitting, final)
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
    if calibration_plot:
        rows, forecasts = final.held_out(run.threads)
        plot_calibration(final.data.take(rows), forecasts, learner.schema, calibration_plot)
    if table:
        write_terms(terms_table(learner), table, format)
    else:
        log_table(narrowed(terms_table(learner)))


def _trees_of(path: str, data: Dataset, depth: int, jobs: int) -> GivenTrees:
    from ftree_cli.models.rule_borrowing import borrowed_trees
    from ftree_cli.reports.explainers import explainer_of
    from ftree_cli.store.model_file import load_model

    if (trees := explainer_of(load_model(path).learner).trees) is None:
        raise FtreeError(f"{path} is a RuleFit model. --from-model takes one that `ftree fit` made.")
    return borrowed_trees(trees, data, depth, path, jobs)
