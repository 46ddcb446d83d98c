"""The hyperparameters of a covariance, by the greatest marginal likelihood under a weak prior."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.processes.algebra import minimise, whitener
from ftree_cli.processes.covariance import (
    BENDS,
    Covariance,
    Rows,
    bends,
    distance_factors,
    rough_part,
    smooth_part,
)
from ftree_cli.processes.partition import Partition

P = dict(ss=-0.5, rs=0.5, sl=-1.0, sd=1.5, sld=0.7, warp=0.12, sv=-0.5, rv=-2.5, nz=-1.5, vd=2.0, nd=3.0, ev=40, ev1=20, ev2=20, B=256, nb=3, tol=0.1, temper=0.5, pw=1.0)


@dataclass(frozen=True)
class Prior:
    """Maps standard normal parameters to a covariance.

    They are the warps, the logs of the three kinds of scale by input, and the logs of the four variances.
    """

    inputs: Ints  # see `Encoding.inputs`
    numbers: int
    has_groups: bool

    @cached_property
    def count(self) -> int:
        return int(self.inputs.max()) + 1

    @cached_property
    def means(self) -> Floats:
        """Scales start lower with more inputs, so that rows are about as far apart whatever their number."""
        scales = np.repeat([P["ss"], P["rs"], P["sl"]], self.count) - np.log(self.count) / 2 + 0.5
        return np.r_[np.zeros(BENDS * self.numbers), scales, P["sv"], P["rv"], P["nz"], -2.5]

    @cached_property
    def deviations(self) -> Floats:
        scales = np.repeat([P["sd"], P["sd"], P["sld"]], self.count)
        return np.r_[np.full(BENDS * self.numbers, P["warp"]), scales, P["vd"], P["vd"], P["nd"], 2.0]

    def covariance(self, parameters: Floats) -> Covariance:
        values, split = self.means + self.deviations * parameters, BENDS * self.numbers
        positive = np.exp(values[split:])
        smooth_scales, rough_scales, slopes = positive[:-4].reshape(3, -1)[:, self.inputs]
        smooth, rough, noise, group_noise = positive[-4:].tolist()
        warps = values[:split].reshape(BENDS, -1)
        return Covariance(
            warps, smooth_scales, rough_scales, slopes, smooth, rough, noise, group_noise * self.has_groups
        )

    def pulled_back(self, gradient: Covariance) -> Floats:
        """From the derivatives by a covariance's warps and by the logs of its other fields."""
        by_feature = gradient.smooth_scales, gradient.rough_scales, gradient.slopes
        variances = gradient.smooth_variance, gradient.rough_variance, gradient.noise, gradient.group_noise
        by_input = [np.bincount(self.inputs, each) for each in by_feature]
        return self.deviations * np.concatenate([gradient.warps.ravel(), *by_input, variances])


def fit_covariance(prior: Prior, rows: Rows, targets: Floats, random: np.random.Generator) -> Covariance:
    """The columns of `targets` share it, each on its own scale. Larger ones have more say."""
    sizes = np.square(targets).mean(axis=0)
    shares = sizes**P["pw"] / (sizes**P["pw"]).sum()
    counts = shares * (1 / (shares @ shares)) ** P["temper"]
    standard = targets / np.sqrt(sizes)

    def improved(start: Floats, batches: Sequence[Ints], evaluations: int) -> Floats:
        samples = [(rows.take(batch), standard[batch]) for batch in batches]

        def objective(parameters: Floats) -> tuple[float, Floats]:
            covariance, value, gradient = (
                prior.covariance(parameters),
                parameters @ parameters / 2,
                parameters,
            )
            for sample in samples:
                try:
                    loss, derivatives = negative_log_likelihood(covariance, *sample, counts)
                except np.linalg.LinAlgError:
                    return np.inf, gradient
                value, gradient = value + loss, gradient + prior.pulled_back(derivatives)
            return value, gradient

        return minimise(objective, start, evaluations, P["tol"])

    parameters, order, size = np.zeros(len(prior.means)), random.permutation(len(targets)), P["B"]
    if len(order) <= 1.25 * size:
        return prior.covariance(improved(parameters, [order], P["ev"]))
    parameters = improved(parameters, [order[:size]], P["ev1"])
    covariance = prior.covariance(parameters)
    _, cells = Partition.of(covariance, covariance.warped(rows.features), size)
    batches = [cells[cell] for cell in random.permutation(len(cells))[: P["nb"]]]
    if len(cells) > P["nb"]:
        batches.append(order[-size:])
    return prior.covariance(improved(parameters, batches, P["ev2"]))


def negative_log_likelihood(
    covariance: Covariance, rows: Rows, targets: Floats, counts: Floats
) -> tuple[float, Covariance]:
    """With each target's variance at its best, and counted `counts` times. Also see `Prior.pulled_back`."""
    points, size = covariance.warped(rows.features), len(targets)
    scales = covariance.smooth_scales, covariance.rough_scales
    variances = covariance.smooth_variance, covariance.rough_variance
    parts = [
        part(np.matmul(*distance_factors(points, points, scale)))
        for part, scale in zip((smooth_part, rough_part), scales, strict=True)
    ]
    trend = points * covariance.slopes
    matrix = trend @ trend.T + 1.0 + variances[0] * parts[0][0] + variances[1] * parts[1][0]
    whitening = whitener(covariance.add_noise(matrix, rows))
    whitened = whitening @ targets
    squares = np.square(whitened).sum(axis=0) + 1e-6
    loss = size / 2 * counts @ np.log(squares) - counts.sum() * np.log(whitening.diagonal()).sum()

    solved = whitening.T @ whitened * np.sqrt(size * counts / squares / counts.sum())
    by_matrix = whitening.T @ whitening
    by_matrix -= solved @ solved.T
    by_matrix *= counts.sum() / 2
    by_points = [2 * by_matrix @ trend * covariance.slopes]
    by_variances = []
    for (correlation, fall), scale, variance in zip(parts, scales, variances, strict=True):
        pulls = by_matrix * fall
        by_points.append(4 * variance * scale**2 * (pulls @ points - pulls.sum(axis=1)[:, None] * points))
        by_variances.append(variance * float(np.vdot(by_matrix, correlation)))
    by_slopes, by_smooth, by_rough = ((each * points).sum(axis=0) for each in by_points)
    count = covariance.warps.shape[1]
    by_warps = np.einsum("ij,bij->bj", np.sum(by_points, axis=0)[:, :count], bends(rows.features[:, :count]))
    by_noise = covariance.noise * (by_matrix.diagonal() / rows.precisions).sum()
    by_group = covariance.group_noise and by_matrix[rows.groups[:, None] == rows.groups].sum()
    by_group *= covariance.group_noise
    return loss, Covariance(
        by_warps, by_smooth, by_rough, by_slopes, by_variances[0], by_variances[1], by_noise, by_group
    )
