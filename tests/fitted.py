"""Whole models, validation included, of each kind of learner."""

from ftree_cli.forecasts.validation import validated
from ftree_cli.models.rule_fitting import fit_rules
from ftree_cli.models.tree_fitting import TreeOptions, fit_trees
from ftree_cli.rules.settings import RuleSettings
from ftree_cli.trees.criteria import Criterion

LEARNERS = ["tree", "forest", "rules"]


def model_of(data, learner="tree", jobs=1, **settings):
    if learner == "rules":
        return validated(fit_rules(data, RuleSettings(**settings), jobs=jobs), 1, jobs)
    defaults = {"type": "randomforest", "trees": 120} if learner == "forest" else {}
    return validated(
        fit_trees(data, TreeOptions(**{"criterion": Criterion("sse")} | defaults | settings), jobs), 1, jobs
    )
