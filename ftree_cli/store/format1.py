"""Opens models of format 1, which store no held-out errors and have another checksum."""

import zlib
from collections.abc import Iterator
from typing import Any, cast

import orjson

from ftree_cli.bands.domain import Domain
from ftree_cli.models.learner import Learner
from ftree_cli.models.model import Model
from ftree_cli.models.trees import TreeLearner
from ftree_cli.store.fields import Fields


def checksums(document: Fields) -> Iterator[int]:
    """The CRC was of orjson's text, whose early versions wrote 1e16 and later ones 1e+16."""
    for plus in ("+", ""):
        yield zlib.crc32(orjson.dumps(_spelled(document, plus), option=orjson.OPT_SORT_KEYS))


def migrated(learner: Learner, with_errors: bool, jobs: int) -> Model:
    """Trees hold their training rows, so their errors can be measured now. RuleFit's cannot."""
    if learner.training is None:
        return Model(learner.schema, learner)
    trees = cast(TreeLearner, learner)
    settings = trees.settings
    if with_errors:
        from ftree_cli.forecasts.validation import validated
        from ftree_cli.models.tree_fitting import refitting

        if fitting := refitting(trees, jobs):
            return validated(fitting, settings.seed, jobs, arg_step=settings.arg_step)
    domain = Domain.of(learner.training.predictors, learner.schema.readable)
    return Model(learner.schema, learner, domain=domain, arg_step=settings.arg_step)


def _spelled(value: Any, plus: str) -> Any:
    if isinstance(value, dict):
        return {key: _spelled(item, plus) for key, item in value.items()}
    if isinstance(value, list):
        return [item if type(item) is str else _spelled(item, plus) for item in value]
    if isinstance(value, int | float) and not isinstance(value, bool):
        return orjson.Fragment(_float_text(value + 0.0, plus))
    return value


def _float_text(number: float, plus: str) -> str:
    """Python's shortest digits, with exponents as orjson laid them out: 0.00001, 1e-6, 1e16."""
    digits, _, exponent = repr(number).partition("e")
    if exponent == "-05":
        return "-" * (number < 0) + "0.0000" + digits.lstrip("-").replace(".", "")
    return f"{digits}e{plus * (int(exponent) > 0)}{int(exponent)}" if exponent else digits
