"""A single tree as a query. Each leaf is a branch of one flat CASE, since SQLite parses few nested ones."""

import numpy as np

from ftree_cli.models.gaps import apply_smoothers
from ftree_cli.models.trees import TreeLearner
from ftree_cli.reports.sql.inputs import test_of
from ftree_cli.reports.sql.query import POINT_HEADERS, Query, point_labels
from ftree_cli.reports.sql.syntax import Value, case, constants, literal, name
from ftree_cli.trees.nodes import LEAF
from ftree_cli.trees.paths import last_conditions, node_rules


def tree_query(model: TreeLearner) -> str:
    (tree,), schema = model.forest.trees(), model.schema
    predictors, rules = tree.nodes["predictor"], node_rules(tree, last_conditions(tree, schema.columns))
    leaves = np.flatnonzero(predictors == LEAF)
    tests = [test_of(rules[leaf], schema.columns) for leaf in leaves]
    values = apply_smoothers(model.averager.node_values(tree)[leaves], model.smoothers, schema)
    query, grid = Query(schema, predictors[predictors != LEAF].tolist()), next(iter(schema.grids.values()))
    if not query.is_long and grid.kind == "scalar":
        return query.finish({"prediction": case(list(zip(tests, map(literal, values[:, 0]), strict=True)))})
    query.add("leaves", {"leaf": case([(test, str(leaf)) for leaf, test in enumerate(tests)])})
    if query.is_long:
        points = point_labels(schema)
        rows = (
            [leaf, *point, mean]
            for leaf, means in enumerate(values.tolist())
            for point, mean in zip(points, means, strict=True)
        )
        table = constants("means", ["leaf", *POINT_HEADERS, "mean"], rows)
        return query.finish_long(name("mean"), f'JOIN {table} USING ("leaf")')

    def by_leaf(results: list[Value]) -> str:
        return case(
            [(str(leaf), literal(result)) for leaf, result in enumerate(results)], subject=name("leaf")
        )

    calls = {"prediction": by_leaf([grid.labels[best] for best in values.argmax(axis=1)])}
    chances = zip(grid.labels, values.T.tolist(), strict=True)
    return query.finish(calls | {f"p_{label}": by_leaf(own) for label, own in chances})
