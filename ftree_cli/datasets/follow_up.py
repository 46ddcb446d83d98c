"""How long each row was at risk, and whether its time ended in the event."""

import logging

import numpy as np

from ftree_cli.data import Bools, Floats
from ftree_cli.datasets.predictors import BOOLEANS, encode_levels
from ftree_cli.datasets.weights import read_amounts
from ftree_cli.errors import FtreeError
from ftree_cli.tables.column import Column
from ftree_cli.tables.limits import MAX_MAGNITUDE
from ftree_cli.wording import counted

log = logging.getLogger(__name__)

WRITE_EXPOSURES = "Write how much was at risk, as a number from 0."
WRITE_EVENTS = "Write 1 for an event and 0 for a censored time, or true and false."


def has_exposure(column: Column) -> Bools:
    """Which rows have an exposure other than 0. Empty cells count, so that `read_exposures` refuses them."""
    kept = column.numbers(WRITE_EXPOSURES) != 0
    if not kept.any():
        raise FtreeError(f"{column.title} is 0 in every row, so there is no rate to measure.")
    if not kept.all():
        log.warning("%s: left out %s of exposure 0.", column.title, counted(int((~kept).sum()), "row"))
    return kept


def read_exposures(column: Column) -> Floats:
    exposures = read_amounts(column, "exposure", WRITE_EXPOSURES)
    is_extreme = (exposures > MAX_MAGNITUDE) | (exposures > 0) & (exposures < 1 / MAX_MAGNITUDE)
    column.refuse_any(is_extreme, "is too far from 1 for an exposure. Use another unit.")
    return exposures


def read_events(column: Column) -> Bools:
    flags, unknown = encode_levels(column, BOOLEANS)
    if unknown:
        column.refuse(column.texts.to_pylist().index(unknown[0]), f"is neither 1 nor 0. {WRITE_EVENTS}")
    if (empty := np.isnan(flags)).any():
        raise FtreeError(f"{column.place(int(empty.argmax()))}: the event is missing. {WRITE_EVENTS}")
    return flags == 1
