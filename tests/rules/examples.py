"""Data sets and fits from plain arrays."""

import numpy as np

from ftree_cli.data import Dataset, Grid, Predictor, Predictors, Response
from ftree_cli.models.rule_fitting import fit_rules
from ftree_cli.rules.settings import RuleSettings


def dataset(x, *outcomes, columns=None, **row_facts):
    x = np.array(x, float)
    columns = columns or tuple(Predictor(f"x{index}") for index in range(x.shape[1]))
    responses = []
    for index, values in enumerate(outcomes):
        values = np.array(values, float).reshape(len(x), -1)
        width = values.shape[1]
        grid = Grid("number", np.arange(1.0 * width)) if width > 1 else Grid.labelled("scalar", [f"y{index}"])
        responses.append(Response(f"y{index}", grid, values))
    return Dataset(Predictors([str(row) for row in range(len(x))], columns, x, **row_facts), tuple(responses))


def fitted(data, family=None, **settings):
    return fit_rules(data, RuleSettings(**settings), family).learner
