"""Thresholds that need more precision than the bins have.

A large step in the outcome that falls inside a bin would take several rules to patch.
"""

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.rules.bins import Binning
from ftree_cli.rules.candidates import NO_STEP
from ftree_cli.rules.design import Fit
from ftree_cli.rules.pool import Pool
from ftree_cli.rules.training import Rows

MOST_SHARP_RULES = 12
LEAST_CHI_SQUARE = 10.0  # of giving one bin's rows a rule's weight in error


def sharpened(rows: Rows, pool: Pool, fit: Fit, scores: Floats) -> list[Binning]:
    """The binnings, also cut where the long model `fit` has its largest steps. `scores` are its scores."""
    training, loss, first_rule = rows.training, rows.loss, len(pool.design.dense)
    binnings, is_rule = list(training.binnings), fit.terms >= first_rule
    squares, rules = np.square(fit.weights[:, is_rule]).mean(axis=0), fit.terms[is_rule] - first_rule
    noise = float(loss.mean(np.square(loss.residuals(scores))).mean())
    information = len(rows.numbers) * float(loss.mean(loss.curvatures(scores))) ** 2
    for place in np.argsort(-squares, kind="stable")[:MOST_SHARP_RULES].tolist():
        path = pool.candidates.paths[rules[place]]
        for split in pool.candidates.splits[path[path != NO_STEP] // 2]:
            predictor = int(split["predictor"])
            if squares[place] * information / training.binnings[predictor].size > LEAST_CHI_SQUARE * noise:
                cut = training.writer.rounded(float(split["threshold"]), predictor)
                binnings[predictor] = binnings[predictor].also_cut_at(cut)
    return binnings
