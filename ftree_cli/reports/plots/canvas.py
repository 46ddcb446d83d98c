"""The look that all plots share, and saving them."""

import contextlib
import io
import logging
import textwrap
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Grid
from ftree_cli.errors import UsageError, setting
from ftree_cli.tables.destinations import open_output
from ftree_cli.wording import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

log = logging.getLogger(__name__)

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000")
BLUE, VERMILION = COLOURS[:2]
GREY = "#999999"
SEQUENTIAL = "viridis"
# Without its date, the same plot has the same bytes.
UNDATED: dict[str, dict[str, Any]] = {"png": {}, "svg": {"Date": None}, "pdf": {"CreationDate": None}}
PAGE_WIDTH = 8.0  # inches

Target = str | io.BytesIO  # a file's name, or a buffer for an SVG


def check_plot_path(path: str | None, name: str = "plot") -> None:
    if path is not None and _format_of(path) not in UNDATED:
        raise UsageError(f"{setting(name)} {path}: name a .png, .svg or .pdf file.")


@contextlib.contextmanager
def figure(target: Target, width: float, height: float) -> Iterator[Figure]:
    """A figure, sized in inches, that is saved on leaving. It needs no display."""
    import matplotlib
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler

    style: Any = {
        "axes.prop_cycle": cycler(color=COLOURS),
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": "medium",
        "date.converter": "concise",
        "font.size": 9,
        "legend.frameon": False,
        "svg.hashsalt": "ftree",
        "text.parse_math": False,
    }
    with matplotlib.rc_context(style), warnings.catch_warnings(record=True) as complaints:
        canvas = Figure((width, height), layout="constrained")
        yield canvas
        kind = _format_of(target) if isinstance(target, str) else "svg"
        with open_output(target) if isinstance(target, str) else contextlib.nullcontext(target) as stream:
            canvas.savefig(
                stream, format=kind, dpi=min(130, 8000 / max(width, height)), metadata=UNDATED[kind]
            )
    if any("Glyph" in str(complaint.message) for complaint in complaints):
        log.warning(
            "%s: the font lacks some characters. Set font.family in matplotlibrc to one that has them.",
            target if isinstance(target, str) else "A plot",
        )


def label(text: str, width: int = 40) -> str:
    """Users' text, wrapped so that it stays whole and clear of its neighbours."""
    shown_in_legends = "\u200b" if text.startswith("_") else ""  # Matplotlib skips such names
    return shown_in_legends + textwrap.fill(printable(text), width)


def shared_legend(canvas: Figure) -> None:
    """Below all the panels, with each of their entries once."""
    entries = {
        name: mark
        for axes in canvas.axes
        for mark, name in zip(*axes.get_legend_handles_labels(), strict=True)
    }
    if entries:
        canvas.legend(entries.values(), entries, loc="outside lower center", ncols=min(len(entries), 5))


def drawn_classes(grid: Grid) -> range:
    """Of two classes only the second is drawn, since the first mirrors it."""
    return range(1 if len(grid) == 2 else 0, len(grid))


def t_label(grid: Grid) -> str:
    if not grid.is_curve:
        return ""
    if grid.axis and grid.axis.unit:
        return f"{'age' if grid.axis.from_dates else 't'} ({grid.axis.counts})"
    return "date" if grid.kind == "date" else "t"


def t_axis(axes: Axes, grid: Grid) -> NDArray[Any]:
    """Prepare the horizontal axis for a grid, and return where its points go."""
    if grid.kind == "date":
        return np.round(grid.points).astype("datetime64[s]")
    if grid.labels:
        step = -(-len(grid) // 8)
        names = [label(name, 16) for name in grid.labels[::step]]
        axes.set_xticks(grid.points[::step], names, rotation=30, ha="right")
    return grid.points


def _format_of(path: str) -> str:
    return Path(path).suffix.lower().removeprefix(".")
