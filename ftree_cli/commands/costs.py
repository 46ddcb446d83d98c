"""The options of `ftree fit` that choose the cost of a node."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ftree_cli.distances.names import METRICS
from ftree_cli.errors import FtreeError, UsageError
from ftree_cli.tables.dialect import Dialects
from ftree_cli.trees.names import COSTS

if TYPE_CHECKING:
    from ftree_cli.data import Dataset
    from ftree_cli.trees.criteria import Criterion

COST = "The cost of a node"


@dataclass(frozen=True)
class CostOptions:
    cost: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help=f"{', '.join(COSTS)}, or FILE.py:FUNCTION.",
            show_default="sse for curves, else l2square",
            rich_help_panel=COST,
        ),
    ] = None
    arg_step: Annotated[
        float | None,
        Option(
            metavar="H",
            help="Integrate over even steps of this size.",
            show_default="the spacing of t",
            rich_help_panel=COST,
        ),
    ] = None
    distance: Annotated[
        str | None,
        Option(
            metavar="METRIC|FILE",
            help="For rdist and wss: a distmat metric, or a matrix.",
            show_default="euclidean",
            rich_help_panel=COST,
        ),
    ] = None
    sigma_inv: Annotated[
        str | None,
        Option(metavar="FILE", help="For mahalanobis: the inverse covariance.", rich_help_panel=COST),
    ] = None
    components: Annotated[
        int | None,
        Option(min=1, metavar="K", help="Grow on K principal component scores.", rich_help_panel=COST),
    ] = None

    def __post_init__(self) -> None:
        if (self.cost and self.name not in (*COSTS, "custom")) or self.cost == "custom":
            raise UsageError(f"--cost {self.cost}: choose {', '.join(COSTS)}, or FILE.py:FUNCTION.")
        if self.distance and self.name not in ("rdist", "wss"):
            raise UsageError("--distance goes with --cost rdist or --cost wss.")
        if self.sigma_inv and self.name != "mahalanobis":
            raise UsageError("--sigma-inv goes with --cost mahalanobis.")
        if self.components and (self.sigma_inv or self.matrix_path):
            raise UsageError("--components cannot go with a matrix file, which describes whole curves.")
        if self.arg_step is not None and not 1e-100 < self.arg_step < 1e100:
            raise UsageError("--arg-step must be a number between 1e-100 and 1e100.")

    @property
    def name(self) -> str | None:
        return "custom" if self.function_path else self.cost and self.cost.lower()

    @property
    def function_path(self) -> str | None:
        return (self.cost or "").rpartition(":")[0] or None

    @property
    def matrix_path(self) -> str | None:
        return None if (self.distance or METRICS[0]).lower() in METRICS else self.distance


def read_criterion(costing: CostOptions, data: Dataset, dialects: Dialects, jobs: int) -> Criterion:
    from ftree_cli.datasets.custom_cost import load_cost_function
    from ftree_cli.datasets.matrices import read_distances, read_matrix
    from ftree_cli.trees.criteria import Criterion

    has_curves = costing.arg_step or any(response.grid.is_curve for response in data.responses)
    distance: Any = (costing.distance or "euclidean").lower()
    sigma_inv = function = None
    if costing.matrix_path:
        distance = read_distances(costing.matrix_path, data.predictors.ids, jobs, dialects)[1]
    if costing.function_path and costing.cost:
        function = load_cost_function(costing.function_path, costing.cost.rpartition(":")[2])
    if costing.sigma_inv:
        sigma_inv = read_matrix(costing.sigma_inv, jobs, dialects)[1]
        for response in data.responses:
            if len(sigma_inv) != len(response.grid):
                raise FtreeError(
                    f"{costing.sigma_inv} has {len(sigma_inv)} rows, but {response.name} has "
                    f"{len(response.grid)} points. It needs a row and a column for each."
                )
    name = costing.name or ("sse" if has_curves else "l2square")
    return Criterion(name, costing.arg_step, costing.components, distance, sigma_inv, function)
