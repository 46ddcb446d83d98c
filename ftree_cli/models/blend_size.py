"""The size of a blend's forest. It stands apart so that other fits need not import the process."""

from ftree_cli.trees.names import DEFAULT_TREES

FULL_SIZE_ROWS, FEWEST_TREES = 1000, 100


def blended_trees(rows: int) -> int:
    """The forest is only a part of the forecast, so on a large table more trees are not worth their time."""
    return max(DEFAULT_TREES * FULL_SIZE_ROWS // max(rows, FULL_SIZE_ROWS), FEWEST_TREES)
