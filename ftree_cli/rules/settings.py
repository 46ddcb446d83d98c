"""What the user can choose about a RuleFit model."""

from dataclasses import dataclass, field
from typing import Literal

Family = Literal["gaussian", "binomial", "multinomial", "poisson"]
Selector = Literal["auto", "lasso", "relaxed", "forward", "skope"]
TermKinds = Literal["both", "rules", "linear"]
Direction = Literal["up", "down"]

MOST_TERMS = 1000
MOST_CONDITIONS = 10


@dataclass(frozen=True)
class RuleSettings:
    max_terms: int | None = None
    max_conditions: int = 3
    select: Selector = "auto"
    terms: TermKinds = "both"
    winsorize: float = 0.025
    monotone: dict[str, Direction] = field(default_factory=dict)  # by predictor
    min_precision: float = 0.5  # this and the next are skope's filter
    min_recall: float = 0.01
    seed: int = 1
