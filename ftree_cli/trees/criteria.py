"""Turns responses and the name of a cost into what the grower scans."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ftree_cli.data import Dataset, Floats, Grid, Response
from ftree_cli.errors import FtreeError, setting
from ftree_cli.memory import require_memory
from ftree_cli.trees.components import column_means, principal_scores, sum_of_squares
from ftree_cli.trees.cost import Cost
from ftree_cli.trees.custom import CostFunction, CustomCost
from ftree_cli.trees.pairs import L2NORM, RDIST, WSS, PairCost
from ftree_cli.trees.scalar import ScalarCost
from ftree_cli.trees.squares import SquaresCost
from ftree_cli.trees.weights import or_ones
from ftree_cli.trees.whitening import whiten, whiten_by

log = logging.getLogger(__name__)

MEDIAN_SAMPLE = 255
SQUARED = ("sse", "l2square", "mahalanobis")


@dataclass(frozen=True)
class Criterion:
    """The user's choice of cost."""

    name: str
    arg_step: float | None = None
    components: int | None = None
    distance: str | Floats = "euclidean"  # a metric, or the matrix itself
    sigma_inv: Floats | None = None
    function: CostFunction | None = None  # when the name is "custom"

    def learns_transform(self, data: Dataset) -> bool:
        """Whether the cost squares values that were transformed with the help of other rows."""
        is_whitened = self.name == "mahalanobis" and self.sigma_inv is None
        return self.name in SQUARED and (is_whitened or bool(self.components) or len(data.responses) > 1)


def build_cost(
    criterion: Criterion, data: Dataset, weights: Floats | None, jobs: int, quietly: bool = False
) -> Cost:
    """Any gaps are filled already. Transforms are learnt by the rows' `weights`; in a refit, `quietly`."""
    for response in data.responses:
        _check_scale(response, criterion)
    responses = [_on_components(response, criterion, weights, jobs, quietly) for response in data.responses]
    if criterion.name in SQUARED:
        parts = [_transformed(response, criterion, weights, quietly) for response in responses]
        return squared_cost(join_scaled(parts, weights))
    if criterion.function is not None:
        if weights is not None:
            raise FtreeError(
                f"A custom cost sees only curves, so it cannot honour {setting('weight')}. "
                "Use a built-in cost, or leave out the weights."
            )
        return CustomCost.of(criterion.function, [response.values for response in responses])
    return _pair_cost(criterion, responses, data.predictors.ids, weights, jobs)


def _pair_cost(
    criterion: Criterion, responses: list[Response], ids: Sequence[str], weights: Floats | None, jobs: int
) -> PairCost:
    from ftree_cli.distances.metrics import distance_matrix

    parts = len(responses) if criterion.name == "l2norm" else 1
    require_memory(
        8 * len(ids) ** 2 * parts * (1 + jobs), f"The {criterion.name} cost on {len(ids):,} curves"
    )
    if criterion.name == "l2norm":
        matrices = [distance_matrix([response], ids, "euclidean", jobs=jobs) for response in responses]
        for matrix, response in zip(matrices, responses, strict=True):
            if parts > 1:
                norms = np.linalg.norm(response.values - column_means(response.values, weights), axis=1)
                matrix /= or_ones(weights, len(ids)) @ norms or 1.0
            matrix *= matrix
        return PairCost.of(L2NORM, np.stack(matrices) if parts > 1 else matrices[0][None])
    matrix = criterion.distance  # type: ignore[assignment]
    if isinstance(matrix, str):
        matrix = distance_matrix(responses, ids, matrix, jobs=jobs)
    return PairCost.of(RDIST if criterion.name == "rdist" else WSS, np.ascontiguousarray(matrix)[None])


def squared_cost(values: Floats) -> ScalarCost | SquaresCost:
    """The sum of squared residuals of these rows, on the fastest path that they allow."""
    return ScalarCost.of(values.ravel()) if values.shape[1] == 1 else SquaresCost.of(values)


def error_values(responses: Sequence[Response], weights: Floats | None) -> Floats:
    """The responses on the scale where squared differences are the error that tuning lowers."""
    return join_scaled([_transformed(response, Criterion("sse")) for response in responses], weights)


def join_scaled(parts: Sequence[Floats], weights: Floats | None) -> Floats:
    """Join responses, each scaled to a total sum of squares of 1 when there are several."""
    if len(parts) == 1:
        return parts[0]
    return np.hstack([part / (np.sqrt(sum_of_squares(part, weights)) or 1.0) for part in parts])


def _transformed(
    response: Response, criterion: Criterion, weights: Floats | None = None, quietly: bool = False
) -> Floats:
    """Values whose plain sum of squares is the cost."""
    values = _from_median(response.values)
    if criterion.name == "sse":
        values *= np.sqrt(response.grid.quadrature(None if criterion.components else criterion.arg_step))
    elif criterion.name == "mahalanobis" and criterion.sigma_inv is None:
        values, shrinkage = whiten(values, weights)
        if shrinkage and not quietly:
            log.info(
                f"The covariance of {response.name} is singular or nearly so: "
                f"Ledoit-Wolf shrinkage of {shrinkage:.2g}."
            )
    elif criterion.sigma_inv is not None:
        values, is_indefinite = whiten_by(values, criterion.sigma_inv)
        if is_indefinite and not quietly:
            log.warning(
                f"{setting('sigma_inv')} is indefinite, so the nearest positive semidefinite matrix is used."
            )
    return np.ascontiguousarray(values)


def _from_median(values: Floats) -> Floats:
    """Subtract a median curve, which no outlier drags away from the rest."""
    sample = np.sort(values[:: len(values) // MEDIAN_SAMPLE + 1], axis=0)
    return values - sample[len(sample) // 2]


def _on_components(
    response: Response, criterion: Criterion, weights: Floats | None, jobs: int, quietly: bool
) -> Response:
    if criterion.components is None:
        return response
    scales = 1.0 if criterion.name == "l2square" else np.sqrt(response.grid.quadrature(criterion.arg_step))
    scaled = response.values * scales
    scores = principal_scores(scaled, criterion.components, weights, jobs)[0]
    if not quietly:
        kept = sum_of_squares(scores, weights) / (sum_of_squares(scaled, weights) or 1.0)
        log.info(f"{scores.shape[1]} components hold {kept:.1%} of the variance of {response.name}.")
    return replace(response, grid=Grid.labelled("label", [*map(str, range(scores.shape[1]))]), values=scores)


def _check_scale(response: Response, criterion: Criterion) -> None:
    """Sums of residuals get squared, and must neither overflow nor vanish."""
    spread = float(np.ptp(response.values))
    size = spread * float(response.grid.quadrature(criterion.arg_step).sum()) ** 0.5
    if spread and not 1e-140 < size < 1e153 / len(response.values):
        raise FtreeError(
            f"{response.name} spans {spread:.3g}, which is too far from 1 to square. Rescale it."
        )
