"""The names of the metrics and linkages, which commands need before any heavy import."""

from typing import Literal, get_args

MetricName = Literal[
    "euclidean",
    "manhattan",
    "maximum",
    "canberra",
    "binary",
    "minkowski",
    "l2",
    "correlation",
    "hausdorff",
    "modified-hausdorff",
    "frechet",
    "dtw",
]
LinkageName = Literal["complete", "average", "single", "ward"]

METRICS: tuple[str, ...] = get_args(MetricName)
LINKAGES: tuple[str, ...] = get_args(LinkageName)
WARPING_METRICS = ("frechet", "dtw")
GEOMETRIC_METRICS = ("hausdorff", "modified-hausdorff", *WARPING_METRICS)
