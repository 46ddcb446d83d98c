"""What each kind of learner can show of itself: reasons, importance, and its trees or terms."""

import importlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from ftree_cli.data import Ints, Predictors
from ftree_cli.models.learner import Importance, Learner
from ftree_cli.tables.writer import Columns

if TYPE_CHECKING:
    from ftree_cli.models.trees import TreeLearner

# Imported on demand, so that no model pays for the others' engines.
MODULES = {
    "blend": "ftree_cli.reports.blend_explainer",
    "trees": "ftree_cli.reports.tree_explainer",
    "rulefit": "ftree_cli.reports.rule_explainer",
}
NO_QUERY = "SQL is for RuleFit models and single trees, and this model is an ensemble."


@dataclass(frozen=True)
class ImportanceOptions:
    method: str | None = None
    by_time: bool = False
    rows: Predictors | None = None
    seed: int = 1
    # limits of the runs of columns that share one importance; by default `Schema.input_bounds`
    bounds: Ints | None = None


class Explainer(Protocol):
    @property
    def trees(self) -> TreeLearner | None: ...

    @property
    def method(self) -> str:
        """What the learner is, in plain words that follow "The model is"."""

    def reasons(
        self, rows: Predictors, response: str | None, neighbours: int, jobs: int
    ) -> Iterable[Columns]:
        """Why each row gets its prediction."""

    def importance(self, options: ImportanceOptions, jobs: int) -> Importance: ...

    def query(self) -> str:
        """SQL that predicts from the table "data", or an error that says why there is none."""


class TermExplainer(Explainer, Protocol):
    """For a learner without trees."""

    def terms(self, plot: str | None) -> Columns: ...

    def local_importance(self, rows: Predictors) -> Iterable[Columns]: ...


def explainer_of(learner: Learner) -> Explainer:
    return importlib.import_module(MODULES[learner.kind]).explainer(learner)
