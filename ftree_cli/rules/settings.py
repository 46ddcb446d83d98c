"""What the user can choose about a RuleFit model."""

from dataclasses import dataclass, field
from typing import Literal

Family = Literal["gaussian", "binomial", "multinomial", "poisson", "gamma", "tweedie", "cox"]
Selector = Literal["auto", "search", "lasso", "relaxed", "forward", "skope"]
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
    winsorize: float | None = None  # None leaves the clipping to the search and to validation
    min_support: float | None = None
    power: float = 1.5  # for Tweedie
    positive: str | None = None  # of two classes, the one whose odds are modelled; by default the second
    monotone: dict[str, Direction] = field(default_factory=dict)  # by predictor
    min_precision: float = 0.5  # this and the next are skope's filter
    min_recall: float = 0.01
    seed: int = 1


def variance_power(family: Family, tweedie_power: float) -> float | None:
    """For the families that have a log link and a mean: the power of the mean that the variance follows."""
    return {"poisson": 1.0, "gamma": 2.0, "tweedie": tweedie_power}.get(family)
