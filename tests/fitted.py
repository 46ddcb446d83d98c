"""Whole models, validation included, of each kind of learner."""

from ftree_cli.forecasts.validation import validated
from ftree_cli.models.blend_fitting import fit_blend
from ftree_cli.models.gaps import with_smoothing
from ftree_cli.models.rule_fitting import fit_rules
from ftree_cli.models.tree_fitting import TreeOptions, fit_trees
from ftree_cli.rules.settings import RuleSettings
from ftree_cli.trees.criteria import Criterion

LEARNERS = ["tree", "forest", "rules", "blend"]


def model_of(data, learner="tree", jobs=1, **settings):
    if learner == "rules":
        fitting = fit_rules(data, RuleSettings(**settings), jobs=jobs)
    else:
        defaults = {"type": "randomforest", "trees": 120} if learner != "tree" else {}
        fitting = fit_trees(data, TreeOptions(**{"criterion": Criterion("sse")} | defaults | settings), jobs)
        if learner == "blend":
            fitting = fit_blend(fitting, 1, jobs)
    return validated(with_smoothing(fitting, fitting.held_out(jobs)), 1, jobs)
