"""Find rows that measure the same thing again. Split across folds, they would understate held-out error.

Replicates have identical predictors, where a new row would seldom repeat a training row.
Repeated visits agree on some finely measured (baseline) predictors far beyond chance, while the others vary.
A category names their subjects if its levels are many and small, and each keeps its baseline values.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ftree_cli.data import Bools, Floats, Ints
from ftree_cli.threads import blocks

# A sample of this many times the root of the row count holds about 800 pairs from duplicates, at any size.
SAMPLE_FACTOR = 40
HASH_BLOCK_CELLS = 1 << 16
FEWEST_MEASURED_VALUES = 10  # a column with fewer is a factor of a design, not a measurement
MOST_REPEAT_CHANCE = 0.25  # that a new row has the predictors of some training row
LARGEST_REPLICATE_SHARE = 0.2  # a larger cell, such as all zeros, is one that new rows fall in too
LEAST_REPLICATE_LIFT = 4  # pairs of identical rows, over those expected by chance
FEWEST_REPLICATED_SHARE = 0.05  # fewer tied rows barely move an error

MOST_CANDIDATES = 16  # predictors that are compared pair by pair
MOST_TIE_CHANCE = 0.1  # that two rows share a value of a finely measured predictor
LEAST_ROUGHNESS = 0.1  # below it, one predictor is a smooth function of another
LEAST_VISIT_LIFT = 5  # pairs of rows that agree, over those expected by chance
KEPT_EXCESS = 0.8  # the share of a subject's pairs of rows that a baseline predictor leaves together
KEPT_PAIRS = 0.5  # the share of a named subject's pairs of rows that agree on a baseline predictor
FEWEST_SUBJECTS = 20
FEWEST_REVISITED_SHARE = 0.3


class Replicates(NamedTuple):
    groups: Ints  # of each row, counted from 0
    columns: list[int]  # the predictors on which a group's rows agree


class Agreement(NamedTuple):
    """How the sampled rows agree on some predictors."""

    columns: list[int]
    codes: Ints  # equal for rows that agree
    pairs: int
    expected_pairs: float  # by chance

    @property
    def excess(self) -> float:
        return self.pairs - self.expected_pairs


def find_replicates(values: Floats, is_numeric: Bools) -> Replicates | None:
    """`values` has a row per observation. Only numeric columns can be measurements."""
    rows = len(values)
    size = min(rows, int(SAMPLE_FACTOR * math.sqrt(rows)))
    sample = values[np.sort(np.random.default_rng(0).choice(rows, size, replace=False))]
    ordered = np.sort(sample, axis=0)
    steps = (ordered[1:] > ordered[:-1]).sum(axis=0)
    has_ties = steps < size - 1
    measured = np.flatnonzero(is_numeric & has_ties & (steps + 1 >= FEWEST_MEASURED_VALUES))
    if not len(measured):
        return None
    finest = measured[np.argsort(-steps[measured], kind="stable")][:MOST_CANDIDATES]
    found = [
        _repeated_visits(values, sample, finest.tolist()),
        *(_named_subjects(values, sample, int(column), finest) for column in np.flatnonzero(~is_numeric)),
    ]
    if visits := max(filter(None, found), key=lambda each: _tied_pairs(each.groups), default=None):
        return visits
    return _identical_rows(values, sample, measured) if has_ties.all() else None


def may_name_subjects(levels: Floats) -> bool:
    """Whether a category has many levels of a few rows each, as a column of patients does."""
    return _are_subjects(_known_codes(levels))


def _identical_rows(values: Floats, sample: Floats, measured: Ints) -> Replicates | None:
    _, firsts = np.unique(_hash_rows(sample), return_index=True)
    if len(firsts) == len(sample):
        return None
    groups = _row_codes(values)
    is_common = np.bincount(groups)[groups] > LARGEST_REPLICATE_SHARE * len(values)
    cell_count = groups.max() + 1
    groups = _set_apart(groups, is_common | np.isnan(values)[:, measured].all(axis=1))
    if _tied_share(groups) < FEWEST_REPLICATED_SHARE:
        return None
    chance = _match_chance(sample[firsts], measured)
    if cell_count * chance > MOST_REPEAT_CHANCE:
        return None
    if _tied_pairs(groups) < LEAST_REPLICATE_LIFT * chance * math.comb(len(values), 2):
        return None
    return Replicates(groups, list(range(values.shape[1])))


def _match_chance(cells: Floats, measured: Ints) -> float:
    """The probability that a new row equals one of these distinct rows, if columns combine independently."""
    codes = [_codes(column) for column in cells.T]
    chance = 1.0
    joint: Ints = np.zeros(len(cells), np.int64)
    for column in sorted(range(len(codes)), key=lambda column: -codes[column].max()):
        finer = _joint_codes(joint, codes[column])
        if finer.max() == joint.max():  # the earlier columns determine it, as a town does its region
            continue
        joint = finer
        chance *= ((np.bincount(codes[column]) / len(cells)) ** 2).sum()
        if joint.max() == len(cells) - 1:
            break
    # A continuous measurement can take unseen values. Its least gap over its median gap is the share seen.
    gaps = (np.diff(np.unique(column[~np.isnan(column)])) for column in cells.T[measured])
    return chance * min(
        (each.min() / np.median(each) for each in gaps if len(each) > len(cells) / 2), default=1
    )


def _repeated_visits(values: Floats, sample: Floats, candidates: list[int]) -> Replicates | None:
    columns = sorted(_baseline_columns(sample, candidates))
    if not columns:
        return None
    baseline = values[:, columns]
    groups = _set_apart(_row_codes(baseline), (~np.isnan(baseline)).sum(axis=1) < 2)
    return Replicates(groups, columns) if _are_subjects(groups) else None


def _named_subjects(values: Floats, sample: Floats, category: int, candidates: Ints) -> Replicates | None:
    levels, all_pairs = _known_codes(sample[:, category]), math.comb(len(sample), 2)
    if not FEWEST_SUBJECTS <= (pairs := _tied_pairs(levels)) <= MOST_TIE_CHANCE * all_pairs:
        return None
    for column in candidates:
        codes = _known_codes(sample[:, column])
        is_fine = _tied_pairs(codes) <= MOST_TIE_CHANCE * all_pairs
        if is_fine and _tied_pairs(_joint_codes(levels, codes)) >= KEPT_PAIRS * pairs:
            groups = _known_codes(values[:, category])
            return Replicates(groups, [category]) if _are_subjects(groups) else None
    return None


def _are_subjects(groups: Ints) -> bool:
    """Whether the groups are many and small, like patients, and not a few stations with many dates each."""
    sizes = np.bincount(groups)
    are_many_and_small = np.count_nonzero(sizes > 1) >= max(FEWEST_SUBJECTS, 2 * sizes[groups].mean())
    return bool(are_many_and_small) and _tied_share(groups) >= FEWEST_REVISITED_SHARE


def _baseline_columns(sample: Floats, candidates: list[int]) -> list[int]:
    """The pair of columns with the most agreement beyond chance, and the others that agree along with it."""
    all_pairs = math.comb(len(sample), 2)
    codes = {column: _codes(sample[:, column]) for column in candidates}
    tied = {column: _tied_pairs(codes[column]) for column in candidates}
    fine = [column for column in candidates if tied[column] <= MOST_TIE_CHANCE * all_pairs]
    roughness = _roughness({column: codes[column] for column in fine})
    single: dict[int, Agreement] = {}
    for column in fine:  # one quantity in two units counts once
        if all(roughness[column, other] >= LEAST_ROUGHNESS for other in single):
            single[column] = Agreement([column], codes[column], tied[column], tied[column])

    def joined(known: Agreement, column: int) -> Agreement:
        chance = tied[column] / all_pairs / min(roughness[column, other] for other in known.columns)
        joint = _joint_codes(known.codes, codes[column])
        return Agreement([*known.columns, column], joint, _tied_pairs(joint), known.expected_pairs * chance)

    excess = {
        (first, second): _tied_pairs(codes[first] * len(sample) + codes[second])
        - tied[first] * tied[second] / all_pairs / roughness[first, second]
        for first, second in itertools.combinations(single, 2)
    }
    seed = max(excess, key=excess.__getitem__, default=None)
    if seed is None or excess[seed] < FEWEST_SUBJECTS:
        return []
    best = joined(single[seed[0]], seed[1])
    for column in single:
        if column not in seed and (wider := joined(best, column)).excess >= KEPT_EXCESS * best.excess:
            best = wider
    # A ratio ties whenever its two parts tie by chance, but then the parts show no excess of their own.
    least = min(pairs for columns, pairs in excess.items() if set(columns) <= set(best.columns))
    return (
        best.columns
        if best.pairs >= LEAST_VISIT_LIFT * best.expected_pairs and least > best.excess / 2
        else []
    )


def _roughness(codes: dict[int, Ints]) -> dict[tuple[int, int], float]:
    """How far the rank of one column moves between neighbouring values of another, for each pair.

    It is about 1 for independent columns and near 0 for a smooth function. Ties on both columns are more
    frequent than under independence by about its inverse.
    """
    ranks = np.array(
        [(np.cumsum(np.bincount(each)) - np.bincount(each) / 2)[each] for each in codes.values()]
    )
    moves = []
    for each in codes.values():
        row_of_value = np.empty(each.max() + 1, np.int64)
        row_of_value[each] = np.arange(len(each))
        moves.append(3 * np.abs(np.diff(ranks[:, row_of_value])).mean(axis=1) / len(each))
    return {
        (first, second): min(1.0, moves[i][j], moves[j][i])
        for (i, first), (j, second) in itertools.permutations(enumerate(codes), 2)
    }


def _codes(values: Floats | Ints) -> Ints:
    """Dense ranks. Missing values share the last."""
    return np.unique(values, return_inverse=True)[1]


def _known_codes(values: Floats) -> Ints:
    """Each missing value has a code of its own."""
    return _set_apart(_codes(values), np.isnan(values))


def _joint_codes(first: Ints, second: Ints) -> Ints:
    return _codes(first * (second.max() + 1) + second)


def _row_codes(values: Floats) -> Ints:
    return _codes(_hash_rows(values))


def _hash_rows(values: Floats) -> Ints:
    """64 bits per row, so that equal rows are found by one sort."""
    multipliers = np.random.default_rng(0).integers(2**64, size=values.shape[1], dtype=np.uint64) | 1
    hashes = np.empty(len(values), np.uint64)
    for band in blocks(len(values), HASH_BLOCK_CELLS // values.shape[1] + 1):
        bits = np.where(np.isnan(values[band]), np.nan, values[band] + 0.0).view(np.uint64)  # one NaN, one 0
        hashes[band] = (bits ^ (bits >> 32)) @ multipliers
    return hashes


def _set_apart(groups: Ints, alone: Bools) -> Ints:
    """Give each row that is `alone` a group of its own."""
    return _codes(np.where(alone, len(groups) + np.arange(len(groups)), groups)) if alone.any() else groups


def _tied_pairs(codes: Ints) -> int:
    """The number of pairs of rows with equal codes."""
    sizes = np.unique(codes, return_counts=True)[1]
    return int((sizes * (sizes - 1)).sum()) // 2


def _tied_share(groups: Ints) -> float:
    return float((np.bincount(groups)[groups] > 1).mean())
