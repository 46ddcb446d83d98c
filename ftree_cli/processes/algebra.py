"""Linear algebra and optimisation in NumPy alone. Importing SciPy's would take longer than a small fit."""

from collections import deque
from collections.abc import Callable

import numpy as np

from ftree_cli.data import Floats

# `whitener` recurses on halves down to this size, below which LAPACK is as fast as matrix products.
SMALLEST_HALVED = 48
REMEMBERED_STEPS = 20
# No parameter moves further in one step.
LONGEST_STEP = 2.0


def whitener(covariance: Floats) -> Floats:
    """The inverse W of the lower Cholesky factor, so that W'W is the inverse. It overwrites `covariance`."""
    if len(covariance) <= SMALLEST_HALVED:
        covariance[:] = np.linalg.inv(np.linalg.cholesky(covariance).T).T
        return covariance
    half = len(covariance) // 2
    first, second = whitener(covariance[:half, :half]), covariance[half:, half:]
    factor = covariance[half:, :half] @ first.T
    second -= factor @ factor.T
    covariance[half:, :half] = whitener(second) @ (-factor @ first)
    covariance[:half, half:] = 0.0
    return covariance


def minimise(
    objective: Callable[[Floats], tuple[float, Floats]], start: Floats, evaluations: int, tolerance: float
) -> Floats:
    """L-BFGS with backtracking, until the evaluations run out or five steps gain less than `tolerance`."""
    point, (value, gradient) = start, objective(start)
    history: deque[tuple[Floats, Floats]] = deque(maxlen=REMEMBERED_STEPS)
    values, step = [value], _newton_step(gradient, history)
    for _ in range(evaluations - 1):
        new_value, new_gradient = objective(point + step)
        if not new_value <= value + 1e-4 * (gradient @ step):
            step = step / 3
            continue
        if step @ (new_gradient - gradient) > 1e-10:
            history.append((step, new_gradient - gradient))
        point, value, gradient = point + step, new_value, new_gradient
        values.append(value)
        if len(values) > 5 and values[-6] - value < tolerance:
            break
        step = _newton_step(gradient, history)
    return point


def _newton_step(gradient: Floats, history: deque[tuple[Floats, Floats]]) -> Floats:
    """The two-loop recursion, over past steps and the changes in gradient that they made."""
    if not history:
        return -gradient / max(np.abs(gradient).max(), 1.0)
    direction, shares = -gradient, []
    for step, change in reversed(history):
        shares.append(step @ direction / (step @ change))
        direction = direction - shares[-1] * change
    step, change = history[-1]
    direction = direction * (step @ change / (change @ change))
    for (step, change), share in zip(history, reversed(shares), strict=True):
        direction = direction + (share - change @ direction / (step @ change)) * step
    return direction / max(np.abs(direction).max() / LONGEST_STEP, 1.0)
