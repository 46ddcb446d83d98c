"""What the commands that read a model share: checks of their options against it, and reading its rows."""

import contextlib
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from ftree_cli.commands.files import Files
from ftree_cli.commands.options import CurveLayout, Run
from ftree_cli.commands.planning import Outlook
from ftree_cli.errors import FtreeError, UsageError

if TYPE_CHECKING:
    from ftree_cli.data import Floats, Predictors, Schema
    from ftree_cli.forecasts.forecaster import Forecaster
    from ftree_cli.models.model import HeldOutErrors, Model
    from ftree_cli.models.rules import RuleLearner
    from ftree_cli.models.survival import BaselineHazard


def errors_of(model: Model, path: str) -> HeldOutErrors:
    if model.errors is None:
        raise FtreeError(f"{path} has format 1, and does not hold its held-out errors. Fit it again.")
    return model.errors


def forecaster_for(
    model: Model,
    path: str,
    jobs: int,
    levels: Sequence[float] = (),
    cumulative: bool = False,
    response: str | None = None,
    per: str | None = None,
    outlook: Outlook | None = None,
) -> Forecaster:
    from ftree_cli.forecasts.forecaster import Forecaster

    grids = model.schema.grids
    if response is not None and response not in grids:
        raise UsageError(f"--response {response}: this model predicts {', '.join(grids)}.")
    chosen = list(grids.values()) if response is None else [grids[response]]
    if cumulative and not all(grid.is_curve for grid in chosen):
        raise UsageError("--cumulative integrates over t, so it needs a model of curves.")
    if levels and (model.schema.roles.event or any(grid.kind == "class" for grid in chosen)):
        raise UsageError("--quantiles needs a model that predicts numbers or curves.")
    outlook = outlook or Outlook()
    if levels or outlook.is_asked:
        errors_of(model, path)
    return Forecaster(model, jobs, levels, cumulative, response, per, outlook.as_horizon())


def own_curve_paths(model: Model, predictors_path: str | None) -> list[str]:
    """The table of predictors, where it could hold the true curves too."""
    from ftree_cli.datasets.model_tables import predicts_curves

    could_hold = predicts_curves(model.schema) or model.schema.roles.long
    return [predictors_path] if predictors_path and could_hold else []


def check_threshold(threshold: float | None, model: Model) -> None:
    if threshold is None:
        return
    if not 0 <= threshold <= 1:
        raise UsageError(f"--threshold {threshold:g}: give a probability from 0 to 1.")
    if [(grid.kind, len(grid)) for grid in model.schema.grids.values()] != [("class", 2)]:
        raise UsageError("--threshold needs a model of two classes.")


def survival_times(text: str | None) -> list[float]:
    with contextlib.suppress(ValueError):
        times = [] if text is None else sorted({float(word) for word in text.split(",")})
        if all(0 <= time < math.inf for time in times):
            return times
    raise UsageError(f"--at {text}: give times from 0, in the unit of the model's target, such as 1,5.")


def baseline_hazard_of(model: Model, times: Sequence[float]) -> BaselineHazard:
    if not model.schema.roles.event:
        raise UsageError("--at gives survival, so it needs a model from `ftree rules --family cox`.")
    baseline = cast("BaselineHazard", cast("RuleLearner", model.learner).baseline_hazard)
    if max(times) > baseline.times[-1]:
        raise FtreeError(
            f"--at {max(times):g}: no training row was followed beyond {baseline.times[-1]:g}. "
            "Give times in the target's unit, up to that."
        )
    return baseline


def read_rows(
    path: str,
    schema: Schema,
    id_column: str | None,
    curve_predictor: list[str] | None,
    layout: CurveLayout,
    files: Files,
    run: Run,
) -> Predictors:
    """For a command that reads predictors and no outcomes."""
    from ftree_cli.datasets.curve_sources import source_paths
    from ftree_cli.datasets.loading import read_new_rows

    return read_new_rows(
        path,
        schema,
        id_column=id_column,
        curve_predictor=curve_predictor,
        **vars(layout),
        dialects=files.dialects([path, *source_paths(curve_predictor)]),
        jobs=run.threads,
    )


def with_history(
    rows: Predictors, forecaster: Forecaster, outlook: Outlook, **layout: Any
) -> tuple[Predictors, Floats | None]:
    """The rows with any start dates that `--history` shows, and that history as the forecaster takes it."""
    from ftree_cli.datasets.plans import read_known_points

    if not outlook.history:
        return rows, None
    schema, training = forecaster.history_schema, forecaster.model.learner.training
    rows, seen = read_known_points(rows, outlook.history, schema, training, "history", **layout)
    return rows, forecaster.as_history(seen)
