"""Turns responses and the name of a cost into what the grower scans."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ftree_cli.data import Dataset, Floats, Grid, Response
from ftree_cli.errors import FtreeError, setting
from ftree_cli.memory import require_memory
from ftree_cli.trees.components import column_means, principal_scores
from ftree_cli.trees.cost import Cost
from ftree_cli.trees.custom import CostFunction, CustomCost
from ftree_cli.trees.gaps import GappyCost
from ftree_cli.trees.pairs import L2NORM, RDIST, WSS, PairCost
from ftree_cli.trees.scalar import ScalarCost
from ftree_cli.trees.squares import SquaresCost
from ftree_cli.trees.whitening import whiten, whiten_by

log = logging.getLogger(__name__)

MEDIAN_SAMPLE = 255


@dataclass(frozen=True)
class Criterion:
    """The user's choice of cost."""

    name: str
    arg_step: float | None = None
    components: int | None = None
    distance: str | Floats = "euclidean"  # a metric, or the matrix itself
    sigma_inv: Floats | None = None
    function: CostFunction | None = None  # when the name is "custom"


def build_cost(criterion: Criterion, data: Dataset, jobs: int) -> Cost:
    _check_gaps(criterion, data.responses)
    for response in data.responses:
        _check_scale(response, criterion)
    responses = [_on_components(response, criterion) for response in data.responses]
    if criterion.name in ("sse", "l2square", "mahalanobis"):
        return squared_cost(side_by_side([_transformed(response, criterion) for response in responses]))
    if criterion.function is not None:
        return CustomCost.of(criterion.function, [response.values for response in responses])

    from ftree_cli.distances.metrics import distance_matrix

    ids, parts = data.predictors.ids, len(responses) if criterion.name == "l2norm" else 1
    require_memory(
        8 * len(ids) ** 2 * parts * (1 + jobs), f"The {criterion.name} cost on {len(ids):,} curves"
    )
    if criterion.name == "l2norm":
        matrices = [distance_matrix([response], ids, "euclidean", jobs=jobs) for response in responses]
        for matrix, response in zip(matrices, responses, strict=True):
            if parts > 1:
                matrix /= np.linalg.norm(_from_mean(response.values), axis=1).sum() or 1.0
            matrix *= matrix
        return PairCost.of(L2NORM, np.stack(matrices) if parts > 1 else matrices[0][None])
    matrix = criterion.distance  # type: ignore[assignment]
    if isinstance(matrix, str):
        matrix = distance_matrix(responses, ids, matrix, jobs=jobs)
    return PairCost.of(RDIST if criterion.name == "rdist" else WSS, np.ascontiguousarray(matrix)[None])


def squared_cost(values: Floats) -> ScalarCost | SquaresCost | GappyCost:
    """The sum of squared residuals of these rows, on the fastest path that they allow."""
    if np.isnan(values).any():
        return GappyCost.of(values)
    return ScalarCost.of(values.ravel()) if values.shape[1] == 1 else SquaresCost.of(values)


def error_values(responses: Sequence[Response]) -> Floats:
    """The responses on the scale where squared differences are the error that tuning lowers."""
    return side_by_side([_transformed(response, Criterion("sse")) for response in responses])


def side_by_side(parts: Sequence[Floats]) -> Floats:
    """Join responses, each scaled to a total sum of squares of 1 when there are several."""
    if len(parts) == 1:
        return parts[0]
    return np.hstack([part / (np.sqrt(np.nansum(_from_mean(part) ** 2)) or 1.0) for part in parts])


def _transformed(response: Response, criterion: Criterion) -> Floats:
    """Values whose plain sum of squares is the cost."""
    values = _from_median(response.values)
    if criterion.name == "sse":
        values *= np.sqrt(response.grid.quadrature(None if criterion.components else criterion.arg_step))
    elif criterion.name == "mahalanobis":
        sigma_inv = criterion.sigma_inv
        values = whiten(values, response.name) if sigma_inv is None else whiten_by(values, sigma_inv)
    return np.ascontiguousarray(values)


def _from_mean(values: Floats) -> Floats:
    return values - column_means(values)


def _from_median(values: Floats) -> Floats:
    """Subtract a median curve, which no outlier drags away from the rest."""
    sample = np.sort(values[:: len(values) // MEDIAN_SAMPLE + 1], axis=0)
    middle = (~np.isnan(sample)).sum(axis=0) // 2
    return values - np.nan_to_num(sample[middle, np.arange(sample.shape[1])])


def _on_components(response: Response, criterion: Criterion) -> Response:
    if criterion.components is None:
        return response
    weights = 1.0 if criterion.name == "l2square" else np.sqrt(response.grid.quadrature(criterion.arg_step))
    weighted = response.values * weights
    scores = principal_scores(weighted, criterion.components)[0]
    kept = (scores**2).sum() / ((_from_mean(weighted) ** 2).sum() or 1.0)
    log.info(f"{scores.shape[1]} components hold {kept:.1%} of the variance of {response.name}.")
    return replace(response, grid=Grid.labelled("label", [*map(str, range(scores.shape[1]))]), values=scores)


def _check_gaps(criterion: Criterion, responses: Sequence[Response]) -> None:
    gappy = next((response.name for response in responses if response.has_gaps), None)
    if gappy is not None and (criterion.components or criterion.name in ("l2norm", "mahalanobis")):
        option = setting("components") if criterion.components else f"{setting('cost')} {criterion.name}"
        raise FtreeError(
            f"{gappy} has gaps, which {option} cannot take. "
            "The costs sse, l2square, rdist and wss can, on whole curves."
        )


def _check_scale(response: Response, criterion: Criterion) -> None:
    """Sums of residuals get squared, and must neither overflow nor vanish."""
    spread = float(np.nanmax(response.values) - np.nanmin(response.values))
    size = spread * float(response.grid.quadrature(criterion.arg_step).sum()) ** 0.5
    if spread and not 1e-140 < size < 1e153 / len(response.values):
        raise FtreeError(
            f"{response.name} spans {spread:.3g}, which is too far from 1 to square. Rescale it."
        )
