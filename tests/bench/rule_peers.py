"""RuleFit's peers, which run in a Python of their own and time themselves.

adelie has no build past Python 3.12, and imodels needs scikit-learn before 1.10. The argument names the peer.
It reads `peer.npz` and writes `peer_results.npz`, in the working folder.
"""

import functools
import sys
import time
import warnings

import adelie
import imodels
import lightgbm
import numpy as np


def fit_imodels(x, y):
    with warnings.catch_warnings(action="ignore"):
        model = imodels.RuleFitRegressor(random_state=0).fit(x, y)
    return model.predict, len(model.rules_)


def fit_adelie(x, y, trees, jobs):
    """The leaves of small boosted trees and the predictors, under a five-fold lasso."""
    booster = lightgbm.LGBMRegressor(n_estimators=trees, num_leaves=4, n_jobs=jobs, verbose=-1)
    booster = booster.fit(x, y).booster_

    def design(rows):
        leaves = booster.predict(rows, pred_leaf=True, num_threads=jobs).T
        flags = (leaves[:, None] == np.arange(4)[:, None]).reshape(-1, len(rows))
        return np.vstack([flags, 0.4 * rows.T / x.std(axis=0)[:, None]]).T

    matrix, loss = design(x), adelie.glm.gaussian(y)
    options = {"n_threads": jobs, "progress_bar": False}
    folds = adelie.cv_grpnet(matrix, loss, n_folds=5, min_ratio=1e-3, lmda_path_size=30, seed=0, **options)
    path = adelie.grpnet(
        matrix, loss, lmda_path=folds.lmdas[: folds.best_idx + 1], early_exit=False, **options
    )
    weights = path.betas[-1].toarray().ravel()
    return lambda rows: design(rows) @ weights + path.intercepts[-1], np.count_nonzero(weights)


if __name__ == "__main__":
    given = dict(np.load("peer.npz"))
    with_adelie = functools.partial(fit_adelie, trees=int(given["trees"]), jobs=int(given["jobs"]))
    fit, times = {"imodels": fit_imodels, "adelie": with_adelie}[sys.argv[1]], []
    while len(times) < 5 and sum(times) < 3:  # as `Bench.time` does
        start = time.perf_counter()
        predict, terms = fit(given["x"], given["y"])
        times.append(time.perf_counter() - start)
    np.savez("peer_results.npz", seconds=min(times), terms=terms, forecasts=predict(given["new_x"]))
