"""Explains RuleFit."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ftree_cli.data import Predictors
from ftree_cli.models.learner import Importance
from ftree_cli.models.rules import RuleLearner
from ftree_cli.reports.explainers import ImportanceOptions, TermExplainer
from ftree_cli.reports.layouts import each
from ftree_cli.reports.plots.rules import plot_terms
from ftree_cli.reports.rules import explanation_table, terms_table
from ftree_cli.tables.writer import Coded, Columns
from ftree_cli.threads import blocks


@dataclass(frozen=True)
class RuleExplainer:
    learner: RuleLearner
    trees: None = None
    method = "a sum of weighted rules and trends (RuleFit)"

    def reasons(
        self, rows: Predictors, response: str | None, neighbours: int, jobs: int
    ) -> Iterable[Columns]:
        return explanation_table(self.learner, rows, response)

    def importance(self, options: ImportanceOptions, jobs: int) -> Importance:
        bounds = self.learner.schema.input_bounds if options.bounds is None else options.bounds
        by_column = self.learner.importance(options.rows.values if options.rows else None)
        return Importance("importance", np.add.reduceat(by_column, bounds[:-1]))

    def query(self) -> str:
        from ftree_cli.reports.sql.rules import rules_query

        return rules_query(self.learner)

    def terms(self, plot: str | None) -> Columns:
        if plot:
            plot_terms(self.learner, plot)
        return terms_table(self.learner)

    def local_importance(self, rows: Predictors) -> Iterator[Columns]:
        names, starts = list(self.learner.schema.inputs), self.learner.schema.input_bounds[:-1]
        for block in blocks(len(rows.ids), 1_000_000 // len(rows.columns) + 1):
            values = np.add.reduceat(self.learner.local_importance(rows.values[block]), starts, axis=1)
            order = np.argsort(-values, axis=1, kind="stable")
            yield {
                "id": each(rows.ids[block], len(names)),
                "predictor": Coded(order.ravel(), names),
                "importance": np.take_along_axis(values, order, axis=1).ravel(),
            }


def explainer(learner: RuleLearner) -> TermExplainer:
    return RuleExplainer(learner)
