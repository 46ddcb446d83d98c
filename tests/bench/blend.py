"""The default blend as a whole command, beside a CatBoost script and the default forest."""

from tests.bench.harness import decline_curves

PEER = """
import pickle, pandas as pd
from catboost import CatBoostRegressor
from sklearn.decomposition import PCA
x, y = pd.read_csv("x.csv", index_col=0), pd.read_csv("y.csv", index_col=0)
components = PCA(16, random_state=0)
scores = components.fit_transform(y[x.index].T.to_numpy())
model = CatBoostRegressor(
    iterations=600, learning_rate=0.05, loss_function="MultiRMSE", thread_count={jobs}, verbose=False
).fit(x, scores / scores.std())
with open("model.pickle", "wb") as file:
    pickle.dump((model, components), file, protocol=5)
"""


def run(bench):
    bench.heading("The blend as a whole command")
    command = "fit", "x.csv", "y.csv", "-o", "model.json", "--type"
    for rows in (178, 5000, 50_000):
        x, y = decline_curves(bench.size(rows), 600)
        bench.write_predictors("x.csv", x)
        bench.write_curves("y.csv", y)
        work, blend = f"`fit`, {len(y):,} x 600", bench.ftree(*command, "blend")
        bench.compare(work, "The default forest", blend, bench.ftree(*command, "randomforest"), 0.5)
        if rows == 5000:
            bench.compare(work, "pandas, CatBoost", blend, bench.script(PEER.format(jobs=bench.jobs)), 3)
