"""Recognise the totals that spreadsheets put after the data.

A label alone is not enough, because Total is also the name of a company.
"""

import re
from collections.abc import Iterator

import numpy as np

from ftree_cli.data import Bools, Floats
from ftree_cli.tables.arrays import Texts, is_filled
from ftree_cli.tables.dates import looks_like_date
from ftree_cli.tables.limits import MAX_MAGNITUDE
from ftree_cli.tables.numbers import looks_numeric, parse_numbers
from ftree_cli.tables.table import Table

TOTAL = re.compile(r"((grand|sub) ?)?(totale?s?|sum|summe|suma|gesamt|average|mean)\b:?", re.IGNORECASE)
FEWEST_SUMMED = 3
TOLERANCE = 1e-3  # relative
LABELLED_TOLERANCE = 0.02  # for a sum labelled just `Total`, whose terms may be rounded or withheld


def is_labelled_total(cells: Texts) -> bool:
    return bool(TOTAL.match(cells[int(is_filled(cells).argmax())].as_py()))


def ends_with_totals(table: Table, last_cells: Texts) -> bool:
    """Whether the table's last row, which starts with `last_cells`, holds totals of the rows above."""
    is_number, is_blank = looks_numeric(last_cells), ~is_filled(last_cells)
    word_count = np.count_nonzero(~is_number & ~is_blank)

    def adds_up() -> bool:
        return set(_sums_match(table, is_number, is_labelled=False)) == {True}

    if not is_labelled_total(last_cells):
        return bool(is_blank[0] and not word_count) and adds_up()
    cells = table.column(int(is_blank.argmin())).cells
    *above, label = cells.to_pylist()
    if not above or label in above:
        return False
    if not TOTAL.fullmatch(label):
        return adds_up()
    is_out_of_place = is_blank.any() or (looks_numeric(cells) | looks_like_date(cells))[:-1].all()
    # One column among many can match by chance, so a third of them must.
    matched = list(_sums_match(table, is_number, is_labelled=True))
    return bool(is_out_of_place and word_count == 1) or 3 * sum(matched) >= max(len(matched), 1)


def is_total_curve(ids: list[str], curves: Floats) -> bool:
    """Whether the last curve is named as a total, and is the sum or the mean of the others."""
    if len(ids) <= FEWEST_SUMMED or not TOTAL.match(ids[-1]):
        return False
    sums, counts = np.nansum(curves[:-1], axis=0), np.count_nonzero(~np.isnan(curves[:-1]), axis=0)
    last = np.nan_to_num(curves[-1])
    return any(np.allclose(last, total, rtol=TOLERANCE, atol=0) for total in (sums, sums / counts.clip(1)))


def _sums_match(table: Table, is_number: Bools, is_labelled: bool) -> Iterator[bool]:
    """For each column with enough numbers, whether its last is their sum, or if labelled their mean."""
    for index in np.flatnonzero(is_number).tolist():
        values = parse_numbers(table.column(index).cells, table.origin.notation).values
        others = values[:-1][np.abs(values[:-1]) < MAX_MAGNITUDE]
        if np.count_nonzero(others) >= FEWEST_SUMMED:
            totals = [others.sum(), others.mean()] if is_labelled else [others.sum()]
            tolerance = np.array([LABELLED_TOLERANCE, TOLERANCE]) if is_labelled else TOLERANCE
            yield bool((np.abs(np.array(totals) - values[-1]) <= tolerance * abs(values[-1])).any())
