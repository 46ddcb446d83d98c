"""`ftree reorder`: turn curves into one ordered predictor."""

import logging
import math
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ftree_cli.commands.files import Files
from ftree_cli.commands.measuring import MEASURING, Measuring
from ftree_cli.commands.options import CurveLayout, CurvePaths, IdColumn, PlotPath, Run, TableOutput
from ftree_cli.distances.names import LINKAGES, LinkageName
from ftree_cli.errors import UsageError

if TYPE_CHECKING:
    from ftree_cli.datasets.matching import Pairing
    from ftree_cli.distances.metrics import Observations

log = logging.getLogger(__name__)


def reorder(
    curve_paths: CurvePaths = None,
    *,
    linkage: Annotated[
        LinkageName, Option(metavar="NAME", help=f"How clusters are joined: {', '.join(LINKAGES)}.")
    ] = "complete",
    place_paths: Annotated[
        list[str] | None,
        Option(
            "--place", metavar="NEW_CURVES", help="Write the positions of new curves. Once per curve file."
        ),
    ] = None,
    append: Annotated[
        str | None, Option(metavar="PREDICTORS", help="Write this table with the new column added.")
    ] = None,
    name: Annotated[str, Option(metavar="COL", help="The name of the new column.")] = "order",
    out: TableOutput,
    plot: PlotPath = None,
    distance: Annotated[
        str | None, Option(metavar="FILE", help="A matrix in place of curves.", rich_help_panel=MEASURING)
    ] = None,
    measuring: Measuring,
    id_column: IdColumn = None,
    layout: CurveLayout,
    files: Files,
    run: Run,
) -> None:
    """Put curves in an order where neighbours are alike, to use as a predictor."""
    if bool(curve_paths) == bool(distance):
        raise UsageError("Give either curve files or --distance FILE.")
    if distance and (
        place_paths or measuring != Measuring() or layout != CurveLayout(by_position=layout.by_position)
    ):
        raise UsageError(
            "--distance FILE is already measured. --place and the options for curves need curve files."
        )
    if id_column and not append:
        raise UsageError("--id names a column of the table given to --append. Add that, or leave --id out.")
    if name.strip().lower() in ("", "id"):
        raise UsageError(f"--name '{name}' cannot head the new column. Choose another name.")

    from ftree_cli.datasets.appending import with_column
    from ftree_cli.datasets.curve_sets import read_curves
    from ftree_cli.datasets.matrices import read_distances
    from ftree_cli.distances.clustering import cluster
    from ftree_cli.distances.leaf_order import optimal_order, require_room_to_order
    from ftree_cli.distances.metrics import Observations
    from ftree_cli.distances.placement import place, positions
    from ftree_cli.reports.console import progress
    from ftree_cli.reports.plots.canvas import check_plot_path
    from ftree_cli.reports.plots.distances import plot_order
    from ftree_cli.tables.destinations import check_outputs
    from ftree_cli.tables.writer import write_table
    from ftree_cli.wording import counted

    check_plot_path(plot)
    inputs = [path for path in (*(curve_paths or ()), *(place_paths or ()), distance, append) if path]
    check_outputs([out.output, plot], inputs)
    new, dialects = None, files.dialects(inputs)
    reading: dict[str, Any] = {**vars(layout), "dialects": dialects, "jobs": run.threads}
    if distance:
        ids, matrix = read_distances(distance, dialects=dialects)
        known, description = Observations(ids, ()), "distance"
    else:
        found = read_curves(curve_paths or [], **reading)
        known = Observations(found.kept_ids, found.responses)
        require_room_to_order(len(known.ids), measured=False)
        if place_paths and len(place_paths) != len(curve_paths or ()):
            names = ", ".join(response.name for response in found.responses)
            raise UsageError(f"Give --place once for each curve file, to cover {names}.")
        new = _read_new_curves(place_paths, found, reading) if place_paths else None
        matrix, description = measuring.measure(known, run.threads, new), measuring.describe(known)
    count = len(known.ids)
    distances, new_distances = matrix[:count], matrix[count:]

    dendrogram = cluster(distances, linkage)
    with progress("Ordering", math.comb(count, 2)) as advance:
        order = optimal_order(distances, dendrogram, run.threads, advance)
    length = distances[order[:-1], order[1:]].sum()
    log.info(
        "%s in order; the %ss between neighbours sum to %.6g.", counted(count, "curve"), description, length
    )

    result_ids = (new or known).ids
    values = place(new_distances, order, new.ids, known.ids) if new else positions(order)
    table = {"id": result_ids, name: values}
    matching: dict[str, Any] = {
        "id_column": id_column,
        "by_position": layout.by_position,
        "dialects": dialects,
    }
    columns = with_column(append, name, result_ids, values, **matching) if append else table
    if plot:
        plot_order(plot, known, distances, dendrogram, order, description)
    write_table(columns, out.output, out.format, sources=inputs if append else ())


def _read_new_curves(paths: list[str], known: Pairing, reading: dict[str, Any]) -> Observations:
    """New curves under the names of the known responses, and at their points."""
    from ftree_cli.datasets.curve_sets import read_curves
    from ftree_cli.datasets.known_axes import KnownAxes
    from ftree_cli.distances.metrics import Observations

    grids = {response.name: response.grid for response in known.responses}
    axes = KnownAxes(grids, known.kept_ids, known.starts, advice="Give each curve from its beginning.")
    new = read_curves(paths, axes, **reading)
    return Observations(new.kept_ids, new.responses)
