"""Keeps the rules that pick out the positive class well, one of each group of similar rules."""

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.rules.bitsets import pack, weighted_counts
from ftree_cli.rules.boosting import Draws
from ftree_cli.rules.candidates import NO_STEP, Candidates
from ftree_cli.rules.losses import Loss
from ftree_cli.rules.settings import RuleSettings


def precise_rules(
    candidates: Candidates, columns: Floats, loss: Loss, draws: Draws, settings: RuleSettings
) -> Candidates:
    """Judge each rule on the rows that its tree was not grown on."""
    unseen = np.stack([pack(~draws.is_drawn[offset:][draws.groups]) for offset in draws.offsets])
    unseen = unseen[candidates.trees]
    selected, positive = candidates.bits(columns) & unseen, pack(loss.targets[0] > 0) & unseen
    hits, selections, positives = (
        weighted_counts(bits, loss.row_weights) for bits in (selected & positive, selected, positive)
    )
    passes = (hits >= settings.min_precision * selections) & (hits >= settings.min_recall * positives)
    f1 = 2 * hits / np.where(hits > 0, selections + positives, 1)
    ranked = np.argsort(-f1, kind="stable")
    ranked = ranked[(passes & (hits > 0))[ranked]]
    # Rules are similar when they test the same predictors in the same directions.
    tests = np.append(2 * candidates.splits["predictor"][:, None] + [0, 1], NO_STEP)
    tests = np.sort(tests[candidates.paths[ranked]], axis=1)
    tests[:, 1:][tests[:, 1:] == tests[:, :-1]] = NO_STEP
    _, best = np.unique(np.sort(tests, axis=1), axis=0, return_index=True)
    return candidates.take(np.sort(ranked[best]))
