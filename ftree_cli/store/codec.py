"""How one kind of learner is written to the model file and read back."""

import importlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from ftree_cli.data import Schema
from ftree_cli.models.learner import Learner
from ftree_cli.store.fields import Fields

# Imported on demand, so that no model pays for the others' engines.
MODULES = {
    "blend": "ftree_cli.store.blend_codec",
    "trees": "ftree_cli.store.tree_codec",
    "rulefit": "ftree_cli.store.rule_codec",
}


@dataclass(frozen=True)
class Codec:
    """Trees are apart from the other fields, because they are written and read one at a time."""

    fields_of: Callable[[Any], Fields]
    learner_from: Callable[[Fields, Schema, Iterable[Any]], Learner]  # each tree is still JSON text
    nested_trees: Callable[[Any, int], Iterable[memoryview]] | None = None  # on so many threads
    trees_checksum: Callable[[Any], int] = lambda learner: 0


def codec_for(kind: str) -> Codec:
    return importlib.import_module(MODULES[kind]).CODEC
