"""A model's held-out errors, as a table and in the summary of a fit."""

import logging

from ftree_cli.errors import FtreeError
from ftree_cli.models.model import HELD_OUT, LATER, HeldOutErrors, Model
from ftree_cli.reports.layouts import from_rows
from ftree_cli.tables.writer import Columns
from ftree_cli.wording import counted, quoted

log = logging.getLogger(__name__)


def validation_table(errors: HeldOutErrors) -> Columns:
    rows = [
        (validation, response, *metric)
        for validation, scores in errors.scores.items()
        for response, found in scores.items()
        for metric in found.items()
    ]
    if not rows:
        raise FtreeError("This model had too few training rows to hold any out. Score it on new rows.")
    return from_rows(("validation", "response", "metric", "value"), rows)


def for_reading(scores: dict[str, float]) -> dict[str, float]:
    """Put the base rate right after the accuracy, which cannot be judged without it."""
    return {name: scores[name] for name in ("accuracy", "base_rate") if name in scores} | scores


def log_validation(model: Model) -> None:
    assert model.errors
    scores, roles = model.errors.scores, model.schema.roles
    order = f"by {quoted(roles.date)}" if roles.date else f"by their {roles.date_source}"
    titles = {
        HELD_OUT: f"Held-out groups of {quoted(roles.group)}" if roles.group else "Held-out rows",
        LATER: f"Later rows, {order}",
    }
    for response in model.schema.grids:
        for validation, by_response in scores.items():
            figures = ", ".join(
                f"{name} {value:.4g}" for name, value in for_reading(by_response.get(response, {})).items()
            )
            log.info(f"{titles[validation]}: {response} has {figures or 'too few rows to score'}")
    if LATER in scores:
        log.info("Expect the second kind of error on rows that come after the training rows.")
    elif roles.date_source:
        log.info("Too few rows or dates to validate forward in time.")


def log_contents(model: Model) -> None:
    if training := model.learner.training:
        rows = counted(len(training.predictors.ids), "training row")
        log.info(
            f"The model holds the ids, predictors and outcomes of its {rows}. Share it as you would those."
        )
    else:
        log.info("The model holds its terms and a summary of its errors, and no training rows.")
