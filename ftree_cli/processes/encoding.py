"""Predictors as features: numbers on a standard scale, with none missing, and an indicator per level."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ftree_cli.data import Bools, Floats, Ints

# Only the commonest levels of a category get an indicator. The others all encode as zeros.
MOST_LEVELS = 64
# A number is compressed if its correlation with its ranks is below the first, until it reaches
# the second. A normal distribution has 0.98.
EVEN_ENOUGH, WELL_SPREAD = 0.93, 0.97
# Features are clipped at this many standard deviations, which limits extrapolation.
FURTHEST = 50.0
SAMPLED_ROWS = 2000
IMPUTATION_SWEEPS = 8


@dataclass(frozen=True)
class Encoding:
    """The features are the numbers, then an indicator for each number with gaps, then one for each level."""

    numbers: Ints  # the predictors that are not categories
    centres: Floats  # a number x becomes (asinh((x - centre) / width) - mean) / deviation
    widths: Floats
    means: Floats
    deviations: Floats
    gappy: Ints  # the predictors that are numbers and were missing in training
    categories: Ints  # the predictor of each level
    levels: Floats  # -1 stands for missing
    averages: Floats  # of the features
    regressions: Floats  # (numbers, features): each number's slopes on the other features

    @classmethod
    def fit(cls, values: Floats, is_category: Bools) -> Self:
        numbers = np.flatnonzero(~is_category)
        scales = [_scale(values[:, number]) for number in numbers]
        centres, widths, means, deviations = np.reshape(scales, (-1, 4)).T.copy()
        pairs = [(j, level) for j in np.flatnonzero(is_category) for level in _common_levels(values[:, j])]
        categories, levels = np.reshape(pairs, (-1, 2)).T.astype(np.float64)
        gappy = numbers[np.isnan(values[:, numbers]).any(axis=0)]
        width = len(numbers) + len(gappy) + len(levels)
        encoding = cls(
            numbers=numbers,
            centres=centres,
            widths=widths,
            means=means,
            deviations=deviations,
            gappy=gappy,
            categories=categories.astype(np.int64),
            levels=levels.copy(),
            averages=np.zeros(width),
            regressions=np.zeros((len(numbers), width)),
        )
        sample = values[:: len(values) // SAMPLED_ROWS + 1]
        for _ in range(3 if len(gappy) else 1):  # each round fills the gaps better
            encoding = encoding._with_regressions(encoding.features(sample))
        return encoding

    @property
    def scale_indices(self) -> Ints:
        """For each feature, the index of its length scale. The levels of a category share one."""
        singles = len(self.numbers) + len(self.gappy)
        return np.r_[np.arange(singles), singles + np.unique(self.categories, return_inverse=True)[1]]

    def features(self, values: Floats) -> Floats:
        """A missing number is imputed by regression on the row's other features."""
        with np.errstate(over="ignore"):
            compressed = np.arcsinh((values[:, self.numbers] - self.centres) / self.widths)
            numbers = np.clip((compressed - self.means) / self.deviations, -FURTHEST, FURTHEST)
        is_missing = np.isnan(numbers)
        is_level = np.nan_to_num(values[:, self.categories], nan=-1.0) == self.levels
        features = np.hstack([np.nan_to_num(numbers), np.isnan(values[:, self.gappy]), is_level])
        gaps = [(j, np.flatnonzero(is_missing[:, j])) for j in np.flatnonzero(is_missing.any(axis=0))]
        for number, rows in gaps * IMPUTATION_SWEEPS:
            expected = (features[rows] - self.averages) @ self.regressions[number]
            features[rows, number] = self.averages[number] + expected
        return features

    def _with_regressions(self, features: Floats) -> Self:
        averages, (rows, width) = features.mean(axis=0), features.shape
        centred, count = features - averages, len(self.numbers)
        # A gap indicator cannot predict its own number, which is never observed when it is 1.
        centred[:, count : count + len(self.gappy)] = 0.0
        precision = np.linalg.inv(centred.T @ centred + (0.02 * rows + width / 4) * np.eye(width))
        regressions = np.eye(count, width) - precision[:count] / precision.diagonal()[:count, None]
        return replace(self, averages=averages, regressions=regressions)


def _scale(values: Floats) -> tuple[float, float, float, float]:
    """The centre, width, mean and deviation. Long tails are compressed just enough to spread the values."""
    known = np.sort(values[~np.isnan(values)])
    if not len(known) or known[0] == known[-1]:
        return 0.0, 1e100, 0.0, 1e100  # nothing can be learnt about it, so every value is about 0
    span, median = known[-1] - known[0], known[len(known) // 2]
    sample = known[np.linspace(0, len(known) - 1, min(len(known), SAMPLED_ROWS)).astype(np.int64)]
    ranks = sample.searchsorted(sample) + sample.searchsorted(sample, side="right")
    centres = np.tile([median, known[0], known[-1]], 16)
    widths = np.maximum(span * np.repeat(np.r_[1e3, 3.0 ** -np.arange(1, 16)], 3), 1e-300)
    tried = np.arcsinh((sample - centres[:, None]) / widths[:, None])
    tried -= tried.mean(axis=1, keepdims=True)
    evenness = tried @ ranks / (tried.std(axis=1) * ranks.std() * len(ranks))
    is_even = evenness >= min(WELL_SPREAD, evenness.max() - 0.01)
    best = 0 if evenness[0] >= EVEN_ENOUGH else is_even.argmax()
    compressed = np.arcsinh((known - centres[best]) / widths[best])
    return centres[best], widths[best], compressed.mean(), compressed.std()


def _common_levels(codes: Floats) -> Floats:
    levels, counts = np.unique(np.nan_to_num(codes, nan=-1.0), return_counts=True)
    return np.sort(levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]])
