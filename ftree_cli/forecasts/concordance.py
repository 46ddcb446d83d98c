"""Harrell's concordance: how often, of two rows, the one with the higher hazard had its event first."""

import numpy as np

from ftree_cli.data import Bools, Floats, Ints


def concordance(
    times: Floats, events: Bools, hazards: Floats, weights: Floats, periods: Ints | None = None
) -> float:
    """Each event is compared with the rows that were still at risk after it, or were censored at its time.

    Equal hazards count a half, and a pair counts by the product of its weights. Only rows of one period
    are compared, since each period has its own model.
    """
    # Stages order the rows in time, with events before censorings at the same time.
    stages = 2 * np.unique(times, return_inverse=True)[1] + ~events
    ranks = np.unique(hazards, return_inverse=True)[1]
    bits, of_events = int(ranks.max()).bit_length(), weights * events
    ranks += 0 if periods is None else periods << bits
    pairs = of_events @ _later_totals(ranks >> bits, stages, weights)
    agreeing = of_events @ _later_totals(ranks, stages, weights) / 2
    # One rank is above another if they share their leading bits, and it has a 1 where the other has a 0.
    for bit in range(bits):
        is_set = (ranks >> bit) & 1
        agreeing += (of_events * is_set) @ _later_totals(ranks >> (bit + 1), stages, weights * (1 - is_set))
    return float(agreeing / pairs) if pairs > 0 else np.nan


def _later_totals(sets: Ints, stages: Ints, weights: Floats) -> Floats:
    """For each row, the weight of the rows of its set that are at a later stage."""
    stride = int(stages.max()) + 1
    keys, places = np.unique(sets * stride + stages, return_inverse=True)
    running = np.cumsum(np.bincount(places, weights))
    return (running[keys.searchsorted((keys // stride + 1) * stride) - 1] - running)[places]
