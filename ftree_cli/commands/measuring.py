"""What `distmat` and `reorder` share: the options that define a distance, and measuring with them."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ftree_cli.distances.names import METRICS, WARPING_METRICS
from ftree_cli.errors import UsageError

if TYPE_CHECKING:
    from ftree_cli.data import Floats
    from ftree_cli.distances.metrics import Observations

MEASURING = "Measuring"


@dataclass(frozen=True)
class Measuring:
    metric: Annotated[
        str | None,
        Option(
            metavar="NAME", help=f"{', '.join(METRICS)}.", show_default="euclidean", rich_help_panel=MEASURING
        ),
    ] = None
    weights: Annotated[
        str | None,
        Option(
            metavar="W,W,...", help="One for each response.", show_default="equal", rich_help_panel=MEASURING
        ),
    ] = None
    power: Annotated[
        float | None,
        Option(metavar="P", help="The exponent of minkowski.", show_default="2", rich_help_panel=MEASURING),
    ] = None
    window: Annotated[
        int | None,
        Option(
            metavar="POINTS",
            min=0,
            help="How far along the grid dtw and frechet may shift a point.",
            show_default="no limit",
            rich_help_panel=MEASURING,
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.name not in METRICS:
            raise UsageError(f"--metric {self.metric} is unknown. Choose one of {', '.join(METRICS)}.")
        if self.power is not None and self.name != "minkowski":
            raise UsageError("--power goes only with --metric minkowski.")
        if self.power is not None and not self.power > 0:
            raise UsageError(f"--power {self.power:g}: give a number above 0.")
        if self.window is not None and self.name not in WARPING_METRICS:
            raise UsageError("--window goes only with --metric dtw or frechet.")
        self._parsed_weights()

    @property
    def name(self) -> str:
        return "euclidean" if self.metric is None else self.metric

    def describe(self, curves: Observations) -> str:
        compound = "compound " if len(curves.responses) > 1 else ""
        return f"{compound}{self.name} distance"

    def measure(self, known: Observations, jobs: int, new: Observations | None = None) -> Floats:
        from ftree_cli.distances.metrics import Distance, measure_curves, pair_count
        from ftree_cli.reports.console import progress

        weights, names = self._parsed_weights(), [response.name for response in known.responses]
        if weights and len(weights) != len(names):
            raise UsageError(
                f"--weights {self.weights}: give one weight for each response ({', '.join(names)})."
            )
        distance = Distance(self.name, weights, self.power or Distance.power, self.window)
        with progress("Measuring", pair_count(known, new)) as advance:
            return measure_curves(known, distance, new, jobs=jobs, advance=advance)

    def _parsed_weights(self) -> list[float] | None:
        if self.weights is None:
            return None
        try:
            weights = [float(word) for word in self.weights.split(",")]
        except ValueError:
            weights = []
        if len(weights) < 2 or min(weights) < 0 or not 0 < sum(weights) < math.inf:
            raise UsageError(
                f"--weights {self.weights}: give a number for each of several responses, as in 2,1. "
                "None may be negative, and one must be above 0."
            )
        return weights
