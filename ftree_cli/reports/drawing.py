"""A tree drawn in text, with a sparkline of each node's mean curve."""

import shutil
import textwrap

import numpy as np

from ftree_cli.data import Floats, Grid
from ftree_cli.reports.trees import TreeView
from ftree_cli.wording import printable

BARS = np.array(list("▁▂▃▄▅▆▇█"))
SPARKLINE_WIDTH = 12
MOST_RESPONSES = 2
NARROWEST_RULE = 24


def draw_tree(view: TreeView, most_leaves: int | None = None) -> str:
    """A line per node: its size, its mean, and the condition that leads to it, wrapped and never cut."""
    shown = view.largest_splits(most_leaves or len(view.paths))
    columns = [["n", *map(str, view.sizes)]]
    for name, span in list(view.model.schema.spans.items())[:MOST_RESPONSES]:
        title = (
            textwrap.shorten(printable(name), SPARKLINE_WIDTH, placeholder="")
            or printable(name)[:SPARKLINE_WIDTH]
        )
        columns.append([title, *_summaries(view.values[:, span], view.model.schema.grids[name])])
    widths = [max(map(len, column)) for column in columns]
    margins = [
        "  ".join(map(str.rjust, cells, widths, strict=True)) + "  " for cells in zip(*columns, strict=True)
    ]
    room = shutil.get_terminal_size().columns - len(margins[0])
    lines, pending = [margins[0] + "node"], [(0, "", "")]
    while pending:
        node, branch, trunk = pending.pop()
        children = view.children(node) if node in shown else ()
        is_folded = view.children(node) and not children
        text = f"{printable(view.step_text(node))}  [{view.paths[node]}]{' …' if is_folded else ''}"
        # A deep node drops its outer guide lines to leave room for its rule.
        keep = -max(room - NARROWEST_RULE, 4)
        indent = (trunk + ("│ " if children else "  "))[keep:]
        wrapped = textwrap.wrap(
            text,
            max(room, NARROWEST_RULE),
            initial_indent=branch[keep:],
            subsequent_indent=indent,
            break_on_hyphens=False,
        )
        lines += [margins[node + 1] + wrapped[0], *(" " * len(margins[0]) + line for line in wrapped[1:])]
        if children:
            pending += [(children[1], trunk + "└ ", trunk + "  "), (children[0], trunk + "├ ", trunk + "│ ")]
    return "\n".join(lines)


def _summaries(values: Floats, grid: Grid) -> list[str]:
    """All nodes share one scale, so that their sparklines can be compared."""
    if grid.kind == "class":
        return [f"{printable(grid.labels[row.argmax()])[:16]} {row.max():4.0%}" for row in values]
    if len(grid) == 1:
        return [f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}" for value in values[:, 0]]
    stretches = np.array_split(values, min(SPARKLINE_WIDTH, len(grid)), axis=1)
    means = np.column_stack([stretch.mean(axis=1) for stretch in stretches])
    heights = (means - means.min()) / (np.ptp(means) or 1.0)
    return ["".join(bars) for bars in BARS[np.round(heights * (len(BARS) - 1)).astype(int)]]
