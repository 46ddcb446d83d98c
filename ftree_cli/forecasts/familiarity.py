"""Notices for rows to which the held-out errors do not apply: outliers, and the model's training rows."""

import logging
import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ftree_cli.conditions import value_text
from ftree_cli.data import Dataset, Floats, Ints, Predictor, Predictors, Response
from ftree_cli.models.model import Model
from ftree_cli.threads import blocks
from ftree_cli.wording import counted, listed, quoted

log = logging.getLogger(__name__)

MOST_NAMED_PREDICTORS = 10
FAR_POINTS_SHARE = 0.2  # among the many points of a curve, a few are far out by chance
UNLIKELY = 0.05  # an empty predictor is reported if training makes it less likely than this
FINGERPRINT_WORDS = 4
FINGERPRINT_BITS = 64 * FINGERPRINT_WORDS
SIGNIFICANT = 4.5  # standard errors


def report_unfamiliar(model: Model, rows: Predictors, source: str) -> None:
    """Name the predictors that arrive empty, and the rows far outside the training range."""
    if (domain := model.domain) is None:
        return
    is_empty = np.isnan(rows.values[:, domain.predictors]).all(axis=0)
    if len(empty := domain.predictors[is_empty & (domain.missing_share ** len(rows.ids) < UNLIKELY)]):
        inputs = dict.fromkeys((rows.columns[index].curve or rows.columns[index]).name for index in empty)
        names = listed(list(inputs), MOST_NAMED_PREDICTORS)
        log.warning("%s: no row has a usable value of %s, so the forecasts are less sure.", source, names)
    is_far = domain.is_far(rows.values)
    for curve in model.schema.curves:
        own = np.flatnonzero(np.isin(domain.predictors, model.schema.inputs[curve.name]))
        far_shares = is_far[:, own[: len(curve.anchors)]].mean(axis=1)
        if len(strange := np.flatnonzero(far_shares > FAR_POINTS_SHARE)):
            message = "%s: the curve %s is far outside the training curves for %s. Check its unit."
            log.warning(
                message, source, quoted(curve.name), listed([rows.ids[row] for row in strange.tolist()])
            )
        is_far[:, own] = False
    entries = np.flatnonzero(is_far.any(axis=0))
    for entry in entries[:MOST_NAMED_PREDICTORS]:
        far, predictor = np.flatnonzero(is_far[:, entry]).tolist(), domain.predictors[entry]
        column = rows.columns[predictor]
        low, high, value = (
            _short(number, column)
            for number in (domain.low[entry], domain.high[entry], rows.values[far[0], predictor])
        )
        ids, whose = listed([rows.ids[row] for row in far]), "it is" if len(far) == 1 else "the first has"
        log.warning(
            f"{source}: {quoted(column.name)} is far outside the training range, {low} to {high}, "
            f"for {ids}: {whose} {value}. Check its unit."
        )
    if rest := [rows.names[domain.predictors[entry]] for entry in entries[MOST_NAMED_PREDICTORS:]]:
        log.warning("%s: rows are also far outside the training range of %s.", source, listed(rest))


def report_training_rows(model: Model, data: Dataset, source: str) -> bool:
    """Warn if `data` has training rows, and return whether it does.

    Rows without ids can match by chance, so then most of them must match.
    """
    used, training = model.schema.readable, model.learner.training
    has_ids = model.schema.id_column is not None
    keys, count = _row_keys(data, used, has_ids), 0
    if training is not None:
        count = int(np.count_nonzero(np.isin(keys, _row_keys(training, used, has_ids))))
    elif model.fingerprint is not None:
        signs = _sign_sums(keys)
        noise = np.linalg.norm(signs) * np.linalg.norm(model.fingerprint) / FINGERPRINT_BITS**1.5
        estimate = signs @ model.fingerprint / FINGERPRINT_BITS
        count = round(float(estimate)) if estimate > SIGNIFICANT * noise else 0
    if has_any := count > (0 if has_ids else len(keys) / 2):
        rows = counted(len(data.predictors.ids), "row")
        share = f"{count:,} of its {rows}" if training is not None and has_ids else f"many of its {rows}"
        log.warning(
            f"{source}: the model was trained on {share}, which flatters it. "
            "`ftree score MODEL` gives its held-out errors."
        )
    return has_any


def report_training_curves(model: Model, rows: Predictors, curves: Floats, source: str) -> None:
    """`report_training_rows`, for `curves` that hold all responses side by side."""
    grids = model.schema.grids
    responses = (Response(name, grids[name], curves[:, span]) for name, span in model.schema.spans.items())
    report_training_rows(model, Dataset(rows, tuple(responses)), source)


def fingerprint(data: Dataset, used: Sequence[int]) -> Ints:
    """A sketch of a data set: the sum of a hashed vector of signs for each row.

    The inner product of two sketches estimates how many rows the sets share.
    """
    return _sign_sums(_row_keys(data, used, data.predictors.id_column is not None))


def _row_keys(data: Dataset, used: Sequence[int], has_ids: bool) -> NDArray[np.uint64]:
    """A hash of each row's predictors and its id, or else its outcomes. Repeated hashes are dropped."""
    if has_ids:
        keys = np.array(
            [zlib.crc32(name.encode(errors="replace")) for name in data.predictors.ids], np.uint64
        )
    else:
        outcomes = data.responses[0].values
        keys = np.nansum(outcomes * np.arange(1, outcomes.shape[1] + 1), axis=1).view(np.uint64)
    for predictor in used:
        values = np.nan_to_num(data.predictors.values[:, predictor], nan=np.pi) + 0.0
        keys = _mixed(keys) ^ values.view(np.uint64)
    keys, counts = np.unique(_mixed(keys), return_counts=True)
    return keys[counts == 1]


def _sign_sums(keys: NDArray[np.uint64]) -> Ints:
    ones = np.zeros(FINGERPRINT_BITS, np.int64)
    for block in blocks(len(keys), 2**15):
        words = _mixed(np.add.outer(keys[block], np.arange(FINGERPRINT_WORDS, dtype=np.uint64))).astype("<u8")
        ones += np.unpackbits(words.view(np.uint8), axis=1).sum(axis=0, dtype=np.uint16)
    return 2 * ones - len(keys)


def _mixed(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's output function: each bit of the result depends on all of the input."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words = (words ^ (words >> np.uint64(shift))) * np.uint64(factor)
    return words ^ (words >> np.uint64(31))


def _short(value: float, column: Predictor) -> str:
    return value_text(value, column)[:10] if column.kind == "date" else f"{value:.8g}"
