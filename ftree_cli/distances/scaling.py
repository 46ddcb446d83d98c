"""Classical multidimensional scaling: points whose Euclidean distances best match a distance matrix."""

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.memory import require_memory

# A full decomposition is cubic. Past this size, a few leading directions are found by Lanczos iteration.
LARGEST_DENSE = 500
CURVES_PER_ITERATED_AXIS = 20
DENSE_MATRICES = 5
NEGLIGIBLE_SHARE = 1e-13  # of the first eigenvalue; below it lies rounding noise


def classical_scaling(distances: Floats, axes: int) -> Floats:
    """A row of coordinates for each observation, with zeros on axes that the distances do not need.

    Each axis points towards the observation that lies farthest out along it.
    """
    count, largest = len(distances), distances.max()
    dense = count <= max(LARGEST_DENSE, CURVES_PER_ITERATED_AXIS * axes)
    size = distances.nbytes * (DENSE_MATRICES if dense else 1) + 8 * count * axes
    require_memory(size, f"Scaling {count:,} curves")
    coordinates = np.zeros((count, axes))
    if largest == 0:
        return coordinates
    products = _inner_products(distances / largest)
    if dense:
        values, vectors = np.linalg.eigh(products)
    else:
        from scipy.sparse.linalg import eigsh

        values, vectors = eigsh(products, axes, which="LA", rng=0)
    leading = np.argsort(-values, kind="stable")[:axes]
    used = leading[values[leading] > NEGLIGIBLE_SHARE * values.max()]
    directions = vectors[:, used]
    signs = np.sign(directions[np.abs(directions).argmax(axis=0), np.arange(len(used))])
    coordinates[:, : len(used)] += directions * signs * np.sqrt(values[used]) * largest
    return coordinates


def _inner_products(distances: Floats) -> Floats:
    """Turn distances, in place, into the inner products of points centred on their mean."""
    distances **= 2
    means = distances.mean(axis=0)
    distances -= means[:, None]
    distances -= means - means.mean()
    distances *= -0.5
    return distances
