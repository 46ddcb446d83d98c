"""`ftree distmat`: the distances between curves, or coordinates that reproduce them."""

import logging
from typing import Annotated

from typer import Argument, Option

from ftree_cli.commands.files import Files
from ftree_cli.commands.measuring import Measuring
from ftree_cli.commands.options import CurveLayout, PlotPath, Run, TableOutput
from ftree_cli.errors import FtreeError

log = logging.getLogger(__name__)


def distmat(
    curve_paths: Annotated[list[str], Argument(metavar="CURVES...", help="Curve files, one per response.")],
    *,
    mds: Annotated[
        int | None,
        Option(metavar="K", min=1, help="Write K classical scaling coordinates in place of the matrix."),
    ] = None,
    out: TableOutput,
    plot: PlotPath = None,
    measuring: Measuring,
    layout: CurveLayout,
    files: Files,
    run: Run,
) -> None:
    """Measure the distance between every two curves."""
    import numpy as np

    from ftree_cli.datasets.loading import read_curve_sets
    from ftree_cli.distances.metrics import Observations
    from ftree_cli.distances.scaling import classical_scaling
    from ftree_cli.reports.plots.canvas import check_plot_path
    from ftree_cli.reports.plots.distances import plot_heat_map, plot_scaling
    from ftree_cli.tables.destinations import check_outputs
    from ftree_cli.tables.writer import write_table, write_wide
    from ftree_cli.wording import counted

    check_plot_path(plot)
    check_outputs([out.output, plot], curve_paths)
    curves = Observations(
        *read_curve_sets(curve_paths, **vars(layout), dialects=files.dialects(curve_paths), jobs=run.threads)
    )
    if mds and mds > len(curves.ids):
        raise FtreeError(
            f"--mds {mds} asks for more axes than there are curves ({len(curves.ids):,}). Lower it."
        )
    matrix, description = measuring.measure(curves, run.threads), measuring.describe(curves)
    log.info("%s; the largest %s is %.4g.", counted(len(matrix), "curve"), description, matrix.max())

    if mds is None:
        if plot:
            plot_heat_map(plot, matrix, curves.ids, description)
        write_wide("id", curves.ids, curves.ids, matrix, out.output, out.format, run.threads)
        return
    coordinates = classical_scaling(matrix, max(mds, 2))  # a plot needs two axes
    columns = {f"mds{axis + 1}": coordinates[:, axis] for axis in range(mds)}
    if unused := [name for name, values in columns.items() if not values.any()]:
        log.info("These distances need fewer axes: from %s on, the coordinates are 0.", unused[0])
    if plot:
        plot_scaling(plot, coordinates, curves.ids, description)
    write_table({"id": np.array(curves.ids, object), **columns}, out.output, out.format)
