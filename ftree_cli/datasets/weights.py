"""How much each row counts."""

import logging

import numpy as np

from ftree_cli.data import Bools, Floats
from ftree_cli.errors import FtreeError
from ftree_cli.tables.column import Column
from ftree_cli.tables.limits import MAX_MAGNITUDE, MAX_WEIGHT_RATIO
from ftree_cli.wording import counted

log = logging.getLogger(__name__)

WRITE_WEIGHTS = "Write a number from 0; a weight of 0 leaves the row out."


def has_weight(column: Column) -> Bools:
    """Which rows have a weight other than 0. Empty cells count, so that `read_weights` refuses them."""
    kept = column.numbers(WRITE_WEIGHTS) != 0
    if not kept.any():
        raise FtreeError(f"{column.place(0)}: this weight and all others are 0. Give some rows a weight.")
    if not kept.all():
        log.info("%s: left out %s of weight 0.", column.origin.name, counted(int((~kept).sum()), "row"))
    return kept


def read_amounts(column: Column, noun: str, fix: str) -> Floats:
    """A number from 0 in every row, such as a weight or an exposure."""
    amounts = np.array(column.numbers(fix))
    if (empty := np.isnan(amounts)).any():
        raise FtreeError(f"{column.place(int(empty.argmax()))}: the {noun} is missing. {fix}")
    column.refuse_any(amounts < 0, f"is negative. {fix}")
    return amounts


def read_weights(column: Column) -> Floats:
    """The weights of rows that `has_weight` kept."""
    weights = read_amounts(column, "weight", WRITE_WEIGHTS)
    lightest, heaviest = int(weights.argmin()), int(weights.argmax())
    if weights[heaviest] > MAX_MAGNITUDE:
        column.refuse(heaviest, f"is beyond {MAX_MAGNITUDE:g}. Divide all weights by a constant.")
    if weights[heaviest] > MAX_WEIGHT_RATIO * weights[lightest]:
        column.refuse(
            lightest,
            f"is over {MAX_WEIGHT_RATIO:g} times smaller than the weight {weights[heaviest]:g} on "
            f"{column.origin.row_word} {column.lines[heaviest]}. Write 0, or bring the weights closer.",
        )
    return weights
