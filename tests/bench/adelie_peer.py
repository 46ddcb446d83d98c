"""The leaves of LightGBM's small trees and the predictors, under adelie's five-fold lasso.

adelie has no build past Python 3.12, so this runs in an interpreter of its own, and times itself.
It reads `peer.npz` and writes `peer_results.npz`, in the working folder.
"""

import time

import adelie
import lightgbm
import numpy as np


def fit(x, y, trees, jobs):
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
    start = time.perf_counter()
    predict, terms = fit(given["x"], given["y"], int(given["trees"]), int(given["jobs"]))
    seconds = time.perf_counter() - start
    np.savez("peer_results.npz", seconds=seconds, terms=terms, forecasts=predict(given["new_x"]))
