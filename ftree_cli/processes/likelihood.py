"""Fits a covariance's hyperparameters by maximum marginal likelihood under a weak prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.processes.algebra import minimise, whitener
from ftree_cli.processes.covariance import (
    BENDS,
    Covariance,
    TrainingRows,
    bends,
    distance_factors,
    rough_decay,
    rough_part,
    smooth_decay,
    smooth_part,
)
from ftree_cli.processes.partition import Partition

# Mean and standard deviation of normal priors on the logarithms. The scales' are for a single predictor.
SCALE_PRIORS = {"smooth": (0.0, 1.5), "rough": (1.0, 1.5), "slopes": (-0.5, 0.7)}
VARIANCE_PRIORS = {"smooth": (-0.5, 2.0), "rough": (-2.5, 2.0), "noise": (-1.5, 3.0), "group": (-2.5, 2.0)}
WARP_DEVIATION = 0.12
# The likelihood takes cubic time, so a large table is fitted on batches: a random one for the
# trends, and a few of neighbouring rows for the detail.
BATCH_ROWS, NEIGHBOURHOODS = 256, 3
MOST_WHOLE_ROWS = 640
FIRST_EVALUATIONS, LAST_EVALUATIONS = 20, 20
TOLERANCE = 0.1  # in log likelihood


@dataclass(frozen=True)
class Prior:
    """Maps standard normal parameters to a covariance.

    In order, they are the warps, the logarithms of the three kinds of scale, and those of the four variances.
    """

    scale_indices: Ints  # see `Encoding.scale_indices`
    numbers: int
    has_groups: bool

    @cached_property
    def moments(self) -> Floats:
        """The parameters' means and deviations. Scales fall with their number, to keep distances the same."""
        count = self.scale_indices.max() + 1
        scales = np.repeat(list(SCALE_PRIORS.values()), count, axis=0) - [np.log(count) / 2, 0.0]
        warps = np.tile([0.0, WARP_DEVIATION], (BENDS * self.numbers, 1))
        return np.vstack([warps, scales, list(VARIANCE_PRIORS.values())]).T

    def covariance(self, parameters: Floats) -> Covariance:
        means, deviations = self.moments
        values, split = means + deviations * parameters, BENDS * self.numbers
        positive = np.exp(values[split:])
        smooth_scales, rough_scales, slopes = positive[:-4].reshape(3, -1)[:, self.scale_indices]
        smooth, rough, noise, group_noise = positive[-4:].tolist()
        warps = values[:split].reshape(BENDS, -1)
        return Covariance(
            warps, smooth_scales, rough_scales, slopes, smooth, rough, noise, group_noise * self.has_groups
        )

    def parameter_gradient(self, gradient: Covariance) -> Floats:
        """The chain rule, from the derivatives that `negative_log_likelihood` gives."""
        by_feature = gradient.smooth_scales, gradient.rough_scales, gradient.slopes
        variances = gradient.smooth_variance, gradient.rough_variance, gradient.noise, gradient.group_noise
        by_input = [np.bincount(self.scale_indices, each) for each in by_feature]
        _, deviations = self.moments
        return deviations * np.concatenate([gradient.warps.ravel(), *by_input, variances])


def fit_covariance(
    prior: Prior, rows: TrainingRows, targets: Floats, random: np.random.Generator
) -> Covariance:
    """One covariance for all columns of `targets`, each with its own variance. Larger ones weigh more."""
    sizes = np.square(targets).mean(axis=0) + 1e-30
    counts = sizes / np.linalg.norm(sizes)  # k equal columns count as sqrt(k), since they are not independent
    standard = targets / np.sqrt(sizes)

    def improved(start: Floats, batches: Sequence[Ints], evaluations: int) -> Floats:
        samples = [(rows.take(batch), standard[batch]) for batch in batches]

        def objective(parameters: Floats) -> tuple[float, Floats]:
            covariance = prior.covariance(parameters)
            value, gradient = float(parameters @ parameters / 2), parameters
            for sample in samples:
                try:
                    loss, derivatives = negative_log_likelihood(covariance, *sample, counts)
                except np.linalg.LinAlgError:
                    return np.inf, gradient
                value, gradient = value + loss, gradient + prior.parameter_gradient(derivatives)
            return value, gradient

        return minimise(objective, start, evaluations, TOLERANCE)

    order, parameters = random.permutation(len(targets)), np.zeros(prior.moments.shape[1])
    parameters = improved(parameters, [order[:BATCH_ROWS]], FIRST_EVALUATIONS)
    batches = [order]
    if len(order) > MOST_WHOLE_ROWS:
        covariance = prior.covariance(parameters)
        _, cells = Partition.of(covariance, covariance.warped(rows.features), BATCH_ROWS)
        batches = [order[-BATCH_ROWS:], *(cells[k] for k in random.permutation(len(cells))[:NEIGHBOURHOODS])]
    return prior.covariance(improved(parameters, batches, LAST_EVALUATIONS))


def negative_log_likelihood(
    covariance: Covariance, rows: TrainingRows, targets: Floats, counts: Floats
) -> tuple[float, Covariance]:
    """The loss with each target's variance profiled out. Target k has the weight `counts[k]`.

    The second result holds the derivatives by the warps and by the logarithms of the other fields.
    """
    points, size = covariance.warped(rows.features), len(targets)
    smooth = smooth_part(np.matmul(*distance_factors(points, points, covariance.smooth_scales)))
    rough_squares = np.matmul(*distance_factors(points, points, covariance.rough_scales))
    rough, trend = rough_part(rough_squares), points * covariance.slopes
    matrix = trend @ trend.T + 1.0 + covariance.smooth_variance * smooth + covariance.rough_variance * rough
    whitening = whitener(covariance.add_noise(matrix, rows))
    whitened = whitening @ targets
    squares = np.square(whitened).sum(axis=0) + 1e-6
    loss = size / 2 * counts @ np.log(squares) - counts.sum() * np.log(whitening.diagonal()).sum()

    # The derivative by the matrix, and from it by the chain rule those by the points, part by part.
    solved = whitening.T @ whitened * np.sqrt(size * counts / squares / counts.sum())
    by_matrix = whitening.T @ whitening
    by_matrix -= solved @ solved.T
    by_matrix *= counts.sum() / 2

    def by_points_through(decay: Floats, scales: Floats, variance: float) -> Floats:
        pulls = by_matrix * decay
        return 4 * variance * scales**2 * (pulls @ points - pulls.sum(axis=1)[:, None] * points)

    by_trend = 2 * by_matrix @ trend * covariance.slopes
    by_smooth = by_points_through(smooth_decay(smooth), covariance.smooth_scales, covariance.smooth_variance)
    rough_decays = rough_decay(rough_squares, rough)
    by_rough = by_points_through(rough_decays, covariance.rough_scales, covariance.rough_variance)
    by_points, count = by_trend + by_smooth + by_rough, covariance.warps.shape[1]
    within_groups = covariance.group_noise and by_matrix[rows.groups[:, None] == rows.groups].sum()
    return loss, Covariance(
        warps=np.einsum("ij,bij->bj", by_points[:, :count], bends(rows.features[:, :count])),
        smooth_scales=(by_smooth * points).sum(axis=0),
        rough_scales=(by_rough * points).sum(axis=0),
        slopes=(by_trend * points).sum(axis=0),
        smooth_variance=covariance.smooth_variance * float(np.vdot(by_matrix, smooth)),
        rough_variance=covariance.rough_variance * float(np.vdot(by_matrix, rough)),
        noise=covariance.noise * (by_matrix.diagonal() / rows.precisions).sum(),
        group_noise=covariance.group_noise * within_groups,
    )
