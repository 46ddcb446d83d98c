"""Run benchmarks: python -m tests.bench [TOPIC...] [--data FOLDER]"""

import argparse
import importlib
import os
import tempfile
from pathlib import Path

# As in the command, ftree's threads are its own. Peers that use BLAS raise this limit for themselves.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import joblib

from tests.bench.harness import Bench

TOPICS = [
    "forests",
    "explanations",
    "distances",
    "rules",
    "rule_lists",
    "commands",
    "accuracy",
    "validation",
    "gaps",
    "blend",
    "spectra",
    "planning",
    "startup",
    "experts",
    "scale",
    "scale_large",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("topics", nargs="*", default=TOPICS, help=", ".join(TOPICS))
parser.add_argument("--data", type=Path, action="append", default=[], help="a folder of data sets")
parser.add_argument("--jobs", type=int, default=joblib.cpu_count())
parser.add_argument("--scale", type=float, default=1.0, help="shrink the inputs, for a quick check")
options = parser.parse_args()
for topic in options.topics:
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.jobs, [path.resolve() for path in options.data], options.scale)
        importlib.import_module(f"tests.bench.{topic}").run(bench)
