"""Options that several commands share. A parameter typed as one of these groups becomes all its options."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from typer import Argument, Option

from ftree_cli.errors import UsageError
from ftree_cli.units import NAMED_UNITS

READING = "Reading the data"
RUNNING = "Running"

PredictorsPath = Annotated[
    str, Argument(metavar="PREDICTORS", help="Table with one row per observation, or - for standard input.")
]
CurvePaths = Annotated[
    list[str] | None,
    Argument(metavar="CURVES", help="Curve files, one per response.", show_default=False),
]
OptionalPredictorsPath = Annotated[
    str | None, Argument(metavar="PREDICTORS", help="The rows to average over.", show_default=False)
]
ModelPath = Annotated[str, Argument(metavar="MODEL", help="Model file, or - for standard input.")]
IdColumn = Annotated[
    str | None, Option("--id", metavar="COL", help="The column that holds the ids.", rich_help_panel=READING)
]
StartColumn = Annotated[
    str | None,
    Option(
        metavar="COL",
        help="Count the curves' age from this date of the predictor table.",
        show_default="the model's, or the first value",
        rich_help_panel=READING,
    ),
]
CurvePredictors = Annotated[
    list[str] | None,
    Option(
        metavar="FILE|FIRST:LAST",
        help="A curve per row as a predictor: a curve file, or a range of columns. NAME= in front names it.",
        rich_help_panel=READING,
    ),
]
Seed = Annotated[
    int,
    Option(min=0, max=2**32 - 1, metavar="N", help="Seed of all random choices.", rich_help_panel=RUNNING),
]
PlotPath = Annotated[str | None, Option("--plot", metavar="FILE", help="Also draw it: .png, .svg or .pdf.")]
Quantiles = Annotated[
    str | None, Option(metavar="LEVELS", help="Quantiles calibrated on held-out rows, such as 0.1,0.5,0.9.")
]
DEFAULT_SEED = 1


def quantile_levels(text: str | None) -> list[float]:
    with contextlib.suppress(ValueError):
        levels = sorted({float(word) for word in text.split(",")}) if text else []
        if all(0 < level < 1 for level in levels):
            return levels
    raise UsageError(f"--quantiles {text}: give numbers between 0 and 1, such as 0.1,0.9.")


@dataclass(frozen=True)
class Run:
    jobs: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="Threads to use.",
            show_default="every CPU allowed",
            rich_help_panel=RUNNING,
        ),
    ] = None
    quiet: Annotated[
        bool,
        Option(
            "--quiet", "-q", help="Print only errors and notices about the data.", rich_help_panel=RUNNING
        ),
    ] = False

    @functools.cached_property
    def threads(self) -> int:
        if self.jobs:
            return self.jobs
        import joblib  # unlike os.cpu_count, it honours a container's quota

        return joblib.cpu_count()


@dataclass(frozen=True)
class TableOutput:
    output: Annotated[
        str, Option("--output", "-o", metavar="FILE", help="Where to write: .csv, .tsv, .parquet or .json.")
    ] = "-"
    format: Annotated[
        str | None, Option("--format", metavar="FORMAT", help="table, csv, tsv, parquet or json.")
    ] = None


@dataclass(frozen=True)
class PlotChoices:
    plot_ids: Annotated[
        str | None, Option(metavar="A,B", help="The forecasts to draw.", show_default="the first ones")
    ] = None
    log_scale: Annotated[bool, Option("--log-scale", help="Draw forecasts on a logarithmic scale.")] = False


@dataclass(frozen=True)
class CurveLayout:
    long: Annotated[
        str | None,
        Option(
            metavar="ID,T,VALUE[,...]",
            help="A row per id and time. T may be YEAR+MONTH. With one file, it has the predictors too.",
            rich_help_panel=READING,
        ),
    ] = None
    curve: Annotated[
        list[str] | None,
        Option(
            metavar="FIRST:LAST",
            help="These columns are each row's curve. With one file, the others are its predictors.",
            rich_help_panel=READING,
        ),
    ] = None
    period: Annotated[
        Literal["day", "week", "year"] | None,
        Option(
            metavar="day|week|year",
            help="Cut one series into a curve per period. --long then takes T,VALUE.",
            rich_help_panel=READING,
        ),
    ] = None
    by_position: Annotated[
        bool,
        Option(
            "--by-position",
            help="Pair rows and curves in order, whatever their ids.",
            rich_help_panel=READING,
        ),
    ] = False
    calendar: Annotated[
        bool,
        Option("--calendar", help="Align --long dates by calendar, not by age.", rich_help_panel=READING),
    ] = False
    step: Annotated[
        str | None,
        Option(
            metavar="H",
            help="The grid's step: a number, or a unit such as month. For a plain count, what it counts.",
            show_default="from the times",
            rich_help_panel=READING,
        ),
    ] = None
    repeats: Annotated[
        Literal["sum", "mean"] | None,
        Option(metavar="sum|mean", help="Combine the records of one id and time.", rich_help_panel=READING),
    ] = None

    def __post_init__(self) -> None:
        if self.step is not None and self.step not in NAMED_UNITS and not _is_step(self.step):
            raise UsageError(
                f"--step {self.step}: give a number above 0, or one of {', '.join(NAMED_UNITS)}."
            )
        if self.calendar and self.long is None:
            raise UsageError("--calendar goes with --long. Dates in other curve files always stay dates.")
        if self.curve and (self.long or self.period):
            raise UsageError("--curve names a wide table's columns, so it cannot go with --long or --period.")
        if self.period and self.calendar:
            raise UsageError("--period counts t from the start of each period. Leave --calendar out.")

    @property
    def locates_curves(self) -> bool:
        return bool(self.long or self.curve or self.period)

    def check(
        self,
        curve_paths: list[str] | None,
        start: str | None = None,
        curve_predictors: list[str] | None = None,
    ) -> None:
        given = {"--long": self.long, "--step": self.step, "--repeats": self.repeats, "--start": start}
        given |= {"--curve": self.curve[0] if self.curve else None, "--period": self.period}
        for option, value in given.items():
            if value is not None and not (curve_paths or (curve_predictors and option != "--start")):
                raise UsageError(f"{option} describes curve files, but none is given.")
        if self.calendar and start is not None:
            raise UsageError("--start counts ages, and --calendar keeps dates. Choose one.")

    def check_new_rows(self, predictors_path: str | None, curve_predictors: list[str] | None) -> None:
        """For a command that reads no curves but those of its rows."""
        if curve_predictors and not predictors_path:
            raise UsageError("--curve-predictor gives the curves of PREDICTORS. Give that table too.")
        self.check([predictors_path] if predictors_path and self.locates_curves else curve_predictors)


def _is_step(text: str) -> bool:
    with contextlib.suppress(ValueError):
        return 1e-100 < float(text) < 1e100
    return False


@dataclass(frozen=True)
class ColumnOptions:
    target: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Take a response from the predictor table.", rich_help_panel=READING),
    ] = None
    id_column: IdColumn = None
    drop: Annotated[
        list[str] | None, Option(metavar="COL", help="Leave a column out.", rich_help_panel=READING)
    ] = None
    keep: Annotated[
        list[str] | None, Option(metavar="A,B,C", help="Use only these predictors.", rich_help_panel=READING)
    ] = None
    categorical: Annotated[
        list[str] | None, Option(metavar="COL", help="Read a column as categories.", rich_help_panel=READING)
    ] = None
    ordered: Annotated[
        list[str] | None,
        Option(metavar="COL=LOW,...,HIGH", help="Read a column as ordered levels.", rich_help_panel=READING),
    ] = None
    group: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="Draw and hold out together the rows that share a value.",
            show_default="replicates",
            rich_help_panel=READING,
        ),
    ] = None
    date: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="Order the rows in time, to validate on later ones.",
            show_default="dates in the data",
            rich_help_panel=READING,
        ),
    ] = None
    weight: Annotated[
        str | None, Option(metavar="COL", help="How much each row counts, from 0.", rich_help_panel=READING)
    ] = None
    start: StartColumn = None
    curve_predictor: CurvePredictors = None

    def check(self, predictors_path: str, curve_paths: list[str] | None, layout: CurveLayout) -> None:
        if layout.locates_curves and not (curve_paths or self.target):
            curve_paths = [predictors_path]
        if bool(curve_paths) == bool(self.target):
            raise UsageError(
                "Give either curve files after the predictors, or --target COL to predict a column. "
                "If this table holds the curves too, say where with --long, --curve or --period."
            )
        if layout.curve and self.target:
            raise UsageError(
                "--curve is a response. To predict --target from a curve, use --curve-predictor."
            )
        layout.check(curve_paths, self.start, self.curve_predictor)


def with_option_groups(
    command: Callable[..., None], before: Callable[[dict[str, Any]], None]
) -> Callable[..., None]:
    """Show Typer each dataclass parameter as its fields. `before` sees the flat arguments first."""
    groups: dict[str, Any] = {}
    flat: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if dataclasses.is_dataclass(parameter.annotation):
            group = groups[name] = parameter.annotation
            flat += inspect.signature(group).parameters.values()  # type: ignore[arg-type]
        else:
            flat.append(parameter)

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        before(arguments)
        for name, group in groups.items():
            arguments[name] = group(**{f.name: arguments.pop(f.name) for f in dataclasses.fields(group)})
        command(**arguments)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in flat]
    run.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
