"""The way to each node, as a path of turns and as a rule."""

import math
from collections.abc import Sequence

from ftree_cli.conditions import Condition, merge
from ftree_cli.data import Predictor
from ftree_cli.trees.nodes import ABOVE_ALL, LEAF, Node, Tree


def split_conditions(tree: Tree, split: Node, column: Predictor) -> tuple[Condition, Condition]:
    """What holds on the left of a split, and what on the right."""
    predictor, missing_left = int(split["predictor"]), bool(split["missing_left"])
    if column.kind == "category":
        left = frozenset(tree.levels_of(split).tolist())
        right = frozenset(range(len(column.levels))) - left
        return (
            Condition(predictor, levels=left, missing=missing_left),
            Condition(predictor, levels=right, missing=not missing_left),
        )
    threshold = math.inf if split["threshold"] == ABOVE_ALL else float(split["threshold"])
    return (
        Condition(predictor, high=threshold, missing=missing_left),
        Condition(predictor, low=threshold, missing=not missing_left),
    )


def node_paths(tree: Tree) -> dict[int, str]:
    """Each node's path (`0`, then `l` or `r` per step), parents first and left before right."""
    paths, pending = {}, [(0, "0")]
    while pending:
        index, path = pending.pop()
        paths[index] = path
        if tree.nodes["predictor"][index] != LEAF:
            left = int(tree.nodes["left"][index])
            pending += [(left + 1, path + "r"), (left, path + "l")]
    return paths


def last_conditions(tree: Tree, columns: Sequence[Predictor]) -> dict[int, Condition]:
    """For each node but the root, the condition that parts it from its sibling."""
    conditions = {}
    for split in tree.nodes[tree.nodes["predictor"] != LEAF]:
        left = int(split["left"])
        conditions[left], conditions[left + 1] = split_conditions(tree, split, columns[split["predictor"]])
    return conditions


def node_rules(tree: Tree, last: dict[int, Condition]) -> list[tuple[Condition, ...]]:
    """For each node, the merged conditions of all the steps to it."""
    rules: list[tuple[Condition, ...]] = [()] * len(tree.nodes)
    for index, split in enumerate(tree.nodes):
        if split["predictor"] != LEAF:
            for child in (split["left"], split["left"] + 1):
                rules[child] = merge([*rules[index], last[child]])
    return rules
