"""A blend as fields of the model file: those of its forest, and beside them the process and the shares."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Annotated

import numpy as np
from msgspec import Meta, Raw, Struct

from ftree_cli.data import Schema
from ftree_cli.models.blend import BlendLearner
from ftree_cli.store import process_codec, tree_codec
from ftree_cli.store.codec import Codec
from ftree_cli.store.fields import Fields, read, require


class _StoredBlend(Struct):
    process_shares: dict[str, list[Annotated[float, Meta(ge=0, le=1)]]]
    process: process_codec.StoredProcess


def fields_of(blend: BlendLearner) -> Fields:
    return tree_codec.fields_of(replace(blend.forest, smoothers=blend.smoothers)) | {
        "process_shares": {"held-out": blend.shares.tolist(), "later": blend.later_shares.tolist()},
        "process": process_codec.fields_of(blend.process),
    }


def learner_from(document: Fields, schema: Schema, roots: Iterable[Raw]) -> BlendLearner:
    stored, trees = read(_StoredBlend, document), tree_codec.learner_from(document, schema, roots)
    require(not trees.is_single, "a blend needs a forest")
    forest = replace(trees, smoothers={})  # they smooth the blend, and not each part
    process = process_codec.learner_from(stored.process, forest.completed)
    shares, later = (np.array(stored.process_shares[name]) for name in ("held-out", "later"))
    require(len(shares) == len(later) == len(schema.grids), "each response needs a share")
    return BlendLearner(forest, process, shares, later, trees.smoothers)


CODEC = Codec(
    fields_of,
    learner_from,
    lambda blend, jobs: tree_codec.nested_trees(blend.forest, jobs),
    lambda blend: tree_codec.trees_checksum(blend.forest),
)
