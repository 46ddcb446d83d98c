"""Maps another model's trees onto this data's predictors, so that their nodes can be candidate rules.

"Theirs" is the other model's training data, and "ours" is the data that the rules are fitted to.
"""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations, product

import numpy as np

from ftree_cli.data import Dataset, Floats, Ints, Predictor, Predictors, Schema
from ftree_cli.errors import FtreeError, setting
from ftree_cli.models.tree_fitting import refitting
from ftree_cli.models.trees import TreeLearner
from ftree_cli.names import Names
from ftree_cli.rules.training import GivenTrees
from ftree_cli.sampling import Fold
from ftree_cli.trees.nodes import LEAF, Forest, Tree

ABSENT = np.iinfo(np.int32).max

RowKeys = tuple[Sequence[Hashable], Sequence[Hashable]]  # a key for each of their rows, and for each of ours


def borrowed_trees(learner: TreeLearner, data: Dataset, depth: int, source: str, jobs: int) -> GivenTrees:
    """The learner's trees, grown again to `depth` for each fold that holds out some of their rows.

    Predictors and levels are matched by name. `source` names the model in messages.
    """
    predictors = data.predictors
    whole = _matched_forest(learner.forest, learner.schema, predictors, source)
    shared = _shared_predictors(learner.schema, predictors, source)
    places = _row_places(learner.data, data, shared)
    if (places < 0).all():
        return lambda rows: whole
    settings = learner.settings
    if settings.from_file:  # the model lacks its cost, so squared error stands in
        settings = replace(settings, cost="sse", components=None, from_file=False)
    if not settings.pruned:
        settings = replace(settings, max_depth=min(settings.max_depth, depth))
    fitting = refitting(replace(learner, settings=settings), jobs)
    assert fitting is not None

    def grown_on(rows: Ints) -> Forest:
        is_kept = (places < 0) | np.isin(places, rows)
        if is_kept.all():
            return whole
        if not is_kept.any():
            return whole._replace(starts=whole.starts[:1])
        forest = fitting.regrown(Fold(np.flatnonzero(is_kept), np.flatnonzero(~is_kept)), 1)
        split_on = forest.nodes["predictor"]
        split_on[~np.isin(split_on, list(shared))] = LEAF  # a fold may use a predictor that this table lacks
        return _matched_forest(forest, learner.schema, predictors, source)

    return grown_on


def _shared_predictors(schema: Schema, predictors: Predictors, source: str) -> dict[int, int]:
    """Our place for each of their predictors that we have too."""
    shared = {}
    for index, column in enumerate(schema.columns):
        with suppress(FtreeError):
            shared[index] = _place_of(column, predictors, source)
    return shared


def _row_places(theirs: Dataset, ours: Dataset, shared: dict[int, int]) -> Ints:
    """For each of their rows, the one of ours that may be the same observation, or -1.

    A table may have been sorted, rounded or renumbered since, so rows that agree in predictors, outcome and
    id pair up first, and then those that agree in fewer. A wrong pair only costs a fold one training row, but
    a missed pair leaks a held-out row into its trees.
    """
    candidates = [
        _predictor_keys(theirs.predictors, ours.predictors, shared),
        _outcome_keys(theirs, ours),
        (theirs.predictors.ids, ours.predictors.ids),
    ]
    known = [keys for keys in candidates if keys]
    places = np.full(len(theirs.predictors.ids), -1)
    for chosen in (each for count in range(len(known), 0, -1) for each in combinations(known, count)):
        their_keys, our_keys = (list(zip(*side, strict=True)) for side in zip(*chosen, strict=True))
        unpaired = defaultdict(list)  # equal rows pair up in order
        for row in np.setdiff1d(np.arange(len(our_keys)), places)[::-1].tolist():
            unpaired[our_keys[row]].append(row)
        for row in np.flatnonzero(places < 0).tolist():
            places[row] = (unpaired[their_keys[row]] or [-1]).pop()
        if (places >= 0).sum() == min(len(their_keys), len(our_keys)):
            break
    return places


def _predictor_keys(theirs: Predictors, ours: Predictors, shared: dict[int, int]) -> RowKeys | None:
    if not shared:
        return None
    recoded = theirs.values[:, list(shared)]
    for values, (index, place) in zip(recoded.T, shared.items(), strict=True):
        if theirs.columns[index].levels:
            codes = np.r_[_codes_in(ours.columns[place], theirs.columns[index]), np.nan]
            values[:] = codes[np.nan_to_num(values, nan=-1).astype(int)]
    return _row_keys(recoded), _row_keys(ours.values[:, list(shared.values())])


def _outcome_keys(theirs: Dataset, ours: Dataset) -> RowKeys | None:
    for their_response, our_response in product(theirs.responses, ours.responses):
        if their_response.name == our_response.name:
            return _row_keys(their_response.values), _row_keys(our_response.values)
    return None


def _row_keys(values: Floats) -> list[bytes]:
    return [row.tobytes() for row in np.nan_to_num(values, nan=np.inf) + 0.0]


def _codes_in(ours: Predictor, theirs: Predictor) -> Ints:
    """Our code for each of their levels."""
    codes = {level: code for code, level in enumerate(ours.levels)}
    return np.array([codes.get(level, ABSENT) for level in theirs.levels])


def _matched_forest(forest: Forest, schema: Schema, predictors: Predictors, source: str) -> Forest:
    nodes = forest.nodes.copy()
    is_split = nodes["predictor"] != LEAF
    places, recodings = np.zeros(len(schema.columns), np.int32), {}
    for index in np.unique(nodes["predictor"][is_split]).tolist():
        theirs = schema.columns[index]
        places[index] = _place_of(theirs, predictors, source)
        ours = predictors.columns[places[index]]
        if theirs.levels != ours.levels:
            recodings[int(places[index])] = _codes_in(ours, theirs)
    nodes["predictor"][is_split] = places[nodes["predictor"][is_split]]
    matched = forest._replace(nodes=nodes, levels=forest.levels.copy())
    for tree in matched.trees() if recodings else ():
        for node in np.flatnonzero(np.isin(tree.nodes["predictor"], list(recodings))).tolist():
            _recode(tree, node, recodings[tree.nodes["predictor"][node]])
    return matched


def _place_of(theirs: Predictor, predictors: Predictors, source: str) -> int:
    if not (found := Names(predictors.names).find(theirs.name)):
        raise FtreeError(f"{source} splits on {theirs.name}, which is not a predictor here. Add that column.")
    place = found[0]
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
