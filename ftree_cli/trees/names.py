"""Names and limits that the command line needs before any heavy import."""

COSTS = ("sse", "l2square", "l2norm", "mahalanobis", "rdist", "wss")
MOST_DEFAULT_TREES = 500
MAX_DEPTH = 100  # so that jq can read the nested nodes
MAX_STRETCH = 10
