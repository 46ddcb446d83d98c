"""Makes another model's trees speak of this data's predictors, so that their nodes can be candidate rules."""

import numpy as np

from ftree_cli.data import Ints, Predictor, Predictors, Schema
from ftree_cli.errors import FtreeError, setting
from ftree_cli.trees.nodes import LEAF, Forest, Tree

ABSENT = np.iinfo(np.int32).max


def matched_forest(forest: Forest, schema: Schema, predictors: Predictors, source: str) -> Forest:
    """Predictors and levels are matched by name. `source` names the model in messages."""
    nodes = forest.nodes.copy()
    is_split = nodes["predictor"] != LEAF
    places, recodings = np.zeros(len(schema.columns), np.int32), {}
    for index in np.unique(nodes["predictor"][is_split]).tolist():
        theirs = schema.columns[index]
        places[index] = _place_of(theirs, predictors, source)
        ours = predictors.columns[places[index]]
        if theirs.levels != ours.levels:
            codes = {level: code for code, level in enumerate(ours.levels)}
            recodings[int(places[index])] = np.array([codes.get(level, ABSENT) for level in theirs.levels])
    nodes["predictor"][is_split] = places[nodes["predictor"][is_split]]
    matched = forest._replace(nodes=nodes, levels=forest.levels.copy())
    for tree in matched.trees() if recodings else ():
        for node in np.flatnonzero(np.isin(tree.nodes["predictor"], list(recodings))).tolist():
            _recode(tree, node, recodings[tree.nodes["predictor"][node]])
    return matched


def _place_of(theirs: Predictor, predictors: Predictors, source: str) -> int:
    folded = [name.casefold() for name in predictors.names]
    if theirs.name.casefold() not in folded:
        raise FtreeError(f"{source} splits on {theirs.name}, which is not a predictor here. Add that column.")
    is_exact = theirs.name in predictors.names
    place = predictors.names.index(theirs.name) if is_exact else folded.index(theirs.name.casefold())
    ours = predictors.columns[place]
    if ours.kind != theirs.kind or (ours.kind == "ordered" and ours.levels != theirs.levels):
        raise FtreeError(
            f"{source} reads {theirs.name} differently ({theirs.kind}; here {ours.kind})."
            f" Give the {setting('categorical')} and {setting('ordered')} options that it was fitted with."
        )
    return place


def _recode(tree: Tree, node: int, codes: Ints) -> None:
    levels = tree.levels_of(tree.nodes[node])
    levels[:] = np.sort(codes[levels])
    tree.nodes["levels_stop"][node] -= (levels == ABSENT).sum()
