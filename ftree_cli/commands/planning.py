"""The options that take a forecast further: histories, tails and totals."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ftree_cli.errors import UsageError
from ftree_cli.units import NAMED_UNITS

if TYPE_CHECKING:
    from ftree_cli.forecasts.decline import Horizon

PLANNING = "Histories, tails and totals"

Per = Annotated[
    str | None,
    Option(metavar="UNIT", help="For cumulative curves: values are rates per day, say, or amounts per step."),
]
TotalsColumn = Annotated[
    str | None, Option("--by", metavar="COL", help="A total for each value of COL.", rich_help_panel=PLANNING)
]


def check_per(per: str | None, cumulative: bool) -> None:
    if per is not None and not cumulative:
        raise UsageError("--per says how to add values up. Add --cumulative, or leave it out.")
    if per not in (None, "step", *NAMED_UNITS):
        raise UsageError(f"--per {per}: give step, or one of {', '.join(NAMED_UNITS)}.")


@dataclass(frozen=True)
class Outlook:
    history: Annotated[
        list[str] | None,
        Option(metavar="CURVES", help="The points seen so far. Repeatable.", rich_help_panel=PLANNING),
    ] = None
    horizon: Annotated[
        float | None,
        Option(metavar="T", help="Carry declining curves on to this t.", rich_help_panel=PLANNING),
    ] = None
    terminal_decline: Annotated[
        float | None,
        Option(
            metavar="SHARE",
            help="The tail's least decline per year.",
            show_default="0.06",
            rich_help_panel=PLANNING,
        ),
    ] = None
    economic_limit: Annotated[
        float | None,
        Option(
            metavar="RATE",
            help="A forecast ends when it falls below this for good.",
            rich_help_panel=PLANNING,
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.horizon is not None and not math.isfinite(self.horizon):
            raise UsageError("--horizon must be a number.")
        if self.terminal_decline is not None and self.horizon is None:
            raise UsageError("--terminal-decline shapes a tail. Add --horizon T.")
        if self.terminal_decline is not None and not 0 <= self.terminal_decline < 1:
            raise UsageError("--terminal-decline is a share from 0 to below 1, such as 0.06 for 6% a year.")
        if self.economic_limit is not None and not 0 <= self.economic_limit < math.inf:
            raise UsageError("--economic-limit must be a rate of 0 or more.")

    @property
    def is_asked(self) -> bool:
        return bool(self.history) or self.horizon is not None or self.economic_limit is not None

    def as_horizon(self) -> Horizon:
        from ftree_cli.forecasts.decline import Horizon

        decline = Horizon.terminal_decline if self.terminal_decline is None else self.terminal_decline
        return Horizon(self.horizon, decline, self.economic_limit)
