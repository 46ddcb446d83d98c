"""Times ftree beside a peer, in one run and on equal threads, and prints Markdown tables."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd


@dataclass
class Measure:
    seconds: float
    megabytes: float | None = None  # peak memory, for whole commands
    compiled: bool = False


@dataclass
class Bench:
    folder: Path  # scratch; commands run here
    jobs: int
    data: list[Path]  # folders of real data to measure accuracy on
    scale: float = 1.0  # below 1 for a quick check that the benchmarks run

    def size(self, full):
        return max(int(full * self.scale), min(full, 60))

    def time(self, work, budget=3.0):
        """The fastest of up to five calls. A call that outlasts the budget stands alone."""
        times = []
        while len(times) < 5 and sum(times) < budget:
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
        return Measure(min(times))

    def process(self, command, budget=3.0, **environment):
        # A small launcher waits for the command: a child of this process would inherit its peak memory.
        launcher = (
            "import os, sys, time; start = time.perf_counter();"
            "_, status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0);"
            "print(time.perf_counter() - start, usage.ru_maxrss, file=sys.stderr); sys.exit(status != 0)"
        )
        threads = {"OMP_NUM_THREADS": str(self.jobs), "OPENBLAS_NUM_THREADS": str(self.jobs)}
        runs = []
        while len(runs) < 5 and sum(seconds for seconds, _ in runs) < budget:
            done = subprocess.run(
                [sys.executable, "-S", "-c", launcher, *map(str, command)],
                cwd=self.folder,
                env=os.environ | threads | environment,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
            )
            assert done.returncode == 0, done.stderr
            runs.append([float(word) for word in done.stderr.split()[-2:]])
        seconds, peak = min(runs)
        return Measure(
            seconds, peak / (2**20 if sys.platform == "darwin" else 2**10), "Compiling" in done.stderr
        )

    def ftree(self, *arguments, budget=3.0):
        """Time a whole ftree command. A run that had to compile does not count."""
        command = [sys.executable, "-m", "ftree_cli", *arguments, "--jobs", self.jobs]
        first = self.process(command, budget=1e-9)
        is_enough = first.seconds > budget and not first.compiled
        return first if is_enough else self.process(command, max(budget, 1e-9))

    def script(self, source, budget=3.0):
        """Time a peer's whole script."""
        return self.process([sys.executable, "-c", source], budget)

    def heading(self, title, *columns):
        columns = columns or ("Work", "Peer", "ftree", "Peer's time", "Ratio", "Target")
        print(f"\n### {title}\n")
        self.row(*columns)
        self.row(*["---"] * len(columns))

    def row(self, *cells):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)

    def compare(self, work, peer, ours, theirs, target):
        """A row under a default heading."""
        self.row(
            work, peer, show(ours), show(theirs), f"{theirs.seconds / ours.seconds:.3g}x", f"{target:g}x"
        )

    def write_curves(self, name, curves, prefix="w"):
        ids, t = [f"{prefix}{row}" for row in range(len(curves))], np.arange(1, curves.shape[1] + 1)
        if name.endswith(".csv") and not np.isnan(curves).any():  # pandas takes a minute on 50,000 columns
            header = ",".join(["t", *ids])
            np.savetxt(self.folder / name, np.c_[t, curves.T], "%.7g", ",", header=header, comments="")
        else:
            self.write(name, pd.concat([pd.Series(t, name="t"), pd.DataFrame(curves.T, columns=ids)], axis=1))

    def write_predictors(self, name, values, prefix="w", **more):
        frame = pd.DataFrame(values).add_prefix("x").assign(**more)
        frame.insert(0, "id", [f"{prefix}{row}" for row in range(len(frame))])
        self.write(name, frame)

    def write(self, name, frame):
        if name.endswith(".parquet"):
            frame.to_parquet(self.folder / name, index=False)
        else:
            frame.to_csv(self.folder / name, index=False, float_format="%.7g")


def show(measure):
    memory = "" if measure.megabytes is None else f", {measure.megabytes:,.0f} MB"
    return f"{measure.seconds:.3g} s{memory}"


def decline_curves(rows, points, predictors=13, seed=0, rough=False):
    """Simulated hyperbolic declines, with noise on each well and on each point. `rough` is mostly noise."""
    rng = np.random.default_rng(seed)
    x = rng.random((rows, predictors))
    initial = 500 * np.exp(x[:, 0] + 0.5 * x[:, 1] * x[:, 2] + 0.15 * rng.normal(size=rows))
    decline = 0.003 + 0.01 * x[:, 3]
    rates = initial[:, None] / (1 + decline[:, None] * np.linspace(0, 600, points))
    return x, rates * (1 + (1.0 if rough else 0.08) * rng.normal(size=(rows, points)))
