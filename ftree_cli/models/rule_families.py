"""Decides what kind of outcome a RuleFit model has, and checks that the settings suit it."""

import logging
from dataclasses import replace

import numpy as np

from ftree_cli.data import Dataset, Grid, Response
from ftree_cli.errors import FtreeError, UsageError, setting
from ftree_cli.names import Names
from ftree_cli.rules.folds import FOLDS
from ftree_cli.rules.settings import Family, RuleSettings
from ftree_cli.wording import listed

log = logging.getLogger(__name__)

MOST_CLASSES = 100
CLASS_FAMILIES = ("binomial", "multinomial")


def with_family(data: Dataset, asked: Family | None, positive: str | None = None) -> tuple[Dataset, Family]:
    """Settle the family, and turn numbers that stand for classes into classes."""
    (first, *others), roles = data.responses, data.predictors.roles
    asked = asked or ("cox" if roles.event else "poisson" if roles.exposure else None)
    classes = [response.name for response in data.responses if response.grid.kind == "class"]
    if classes and others:
        raise UsageError(f"{classes[0]} holds classes, so it needs a model of its own. Give one target.")
    if classes and asked not in (None, *CLASS_FAMILIES):
        raise UsageError(f"{setting('family')} {asked} needs numbers, but {first.name} holds classes.")
    is_single = not others and first.grid.kind in ("scalar", "class")
    is_zero_one = is_single and np.array_equal(np.unique(first.values), [0, 1])
    if asked is None and not (classes or is_zero_one or (is_single and positive is not None)):
        asked = "gaussian"
    if asked != "gaussian" and not is_single:
        raise UsageError(
            f"{setting('family')} {asked} takes a single {setting('target')}. "
            f"Curves and several targets are gaussian."
        )
    if asked is not None and asked not in CLASS_FAMILIES:
        if positive is not None:
            raise UsageError(f"{setting('positive')} names one of two classes, and this model is {asked}.")
        if asked != "gaussian":
            _check_range(data, asked)
        return data, asked
    response = _as_classes(first)
    count = len(response.grid)
    if asked == "binomial" and count > 2:
        raise FtreeError(
            f"{first.name} has {count} classes, and binomial takes two. Use {setting('family')} multinomial."
        )
    response = response if positive is None else _with_second_class(response, positive)
    return replace(data, responses=(response,)), asked or ("binomial" if count == 2 else "multinomial")


def check_settings(data: Dataset, family: Family, settings: RuleSettings) -> None:
    rows = len(data.predictors.values)
    if rows < FOLDS:
        raise FtreeError(
            f"Rules are validated on {FOLDS} folds, which takes {FOLDS} rows. The data has {rows}."
        )
    groups, column = data.predictors.groups, data.predictors.roles.group
    if groups is not None and (groups == groups[0]).all():
        cause = f"{column} is the same in every row" if column else "Every row has the same predictors"
        fix = (
            f"Give {setting('group')} a column that varies, or leave it out"
            if column
            else "Add one that varies"
        )
        raise FtreeError(f"{cause}, so there is one group, and none to validate rules on. {fix}.")
    roles = data.predictors.roles
    if family == "poisson" and roles.exposure and roles.exposure == roles.weight:
        log.warning(
            "%s counts twice: as the exposure it already gives a row its weight. Leave out %s.",
            roles.exposure,
            setting("weight"),
        )
    if settings.select == "skope" and family != "binomial":
        raise UsageError(
            f"{setting('select')} skope needs a target with two classes, and this one is {family}."
        )
    if settings.monotone and family == "multinomial":
        raise UsageError(
            f"{setting('monotone')} needs an outcome that can rise or fall, which several classes cannot."
        )
    kinds = {column.name: column.kind for column in data.predictors.columns}
    for name in settings.monotone:
        if name in data.schema.inputs and name not in kinds:
            raise FtreeError(f"{setting('monotone')} {name}: a whole curve has no direction. Name a column.")
        if name not in kinds:
            raise FtreeError(
                f"{setting('monotone')} {name}: no such predictor. There are {', '.join(data.schema.inputs)}."
            )
        if kinds[name] == "category":
            raise FtreeError(
                f"{setting('monotone')} {name}: its categories have no order. "
                f"Give one with {setting('ordered')}."
            )


def _check_range(data: Dataset, family: Family) -> None:
    """For the families with a log link."""
    (response,) = data.responses
    row = int(response.values.argmin())
    least = f"{response.name} is {response.values[row, 0]:g} for {data.predictors.ids[row]}"
    if response.values[row, 0] < 0 and family == "cox":
        raise FtreeError(f"{least}, but a time to an event cannot be negative.")
    if response.values[row, 0] < 0:
        raise FtreeError(f"{least}, but {family} takes no negative values. Use {setting('family')} gaussian.")
    if response.values[row, 0] == 0 and family == "gamma":
        raise FtreeError(f"{least}, but gamma takes values above 0. Use {setting('family')} tweedie.")
    if not response.values.any():
        raise FtreeError(f"{response.name} is 0 in every row, so it has no log rate to fit.")
    if response.events is not None and not response.events.any():
        raise FtreeError(f"{data.predictors.roles.event} marks no event, so there is no hazard to fit.")


def _with_second_class(response: Response, positive: str) -> Response:
    labels = list(response.grid.labels)
    if len(labels) > 2:
        raise FtreeError(
            f"{setting('positive')} names one of two classes, and {response.name} has {len(labels)}."
        )
    found = Names(labels).find(positive)
    if len(found) != 1:
        raise FtreeError(
            f"{setting('positive')} {positive}: {response.name} has the classes {listed(labels)}."
        )
    if found == [1]:
        return response
    return Response(response.name, Grid.labelled("class", labels[::-1]), response.values[:, ::-1].copy())


def _as_classes(response: Response) -> Response:
    """One-hot, over the classes that occur."""
    if response.grid.kind == "class":
        found, codes = np.unique(response.values.argmax(axis=1), return_inverse=True)
        labels = [response.grid.labels[index] for index in found]
    else:
        found, codes = np.unique(response.values[:, 0], return_inverse=True)
        labels = [repr(value + 0.0).removesuffix(".0") for value in found.tolist()]
    if len(labels) == 1:
        raise FtreeError(f"{response.name} is {labels[0]} in every row. Classification needs two classes.")
    if len(labels) > MOST_CLASSES:
        raise FtreeError(
            f"{response.name} has {len(labels):,} classes, and rules take at most {MOST_CLASSES}."
            " Merge the rare ones."
        )
    return Response(response.name, Grid.labelled("class", labels), np.eye(len(labels))[codes])
