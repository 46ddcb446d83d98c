"""A blend as fields of the model file: those of its forest, and beside them the process and the shares."""

from collections.abc import Iterable
from dataclasses import replace

from ftree_cli.data import Floats, Schema
from ftree_cli.models.blend import BlendLearner
from ftree_cli.store import process_codec, tree_codec
from ftree_cli.store.codec import Codec
from ftree_cli.store.fields import Fields, numbers, require


def fields_of(blend: BlendLearner) -> Fields:
    return tree_codec.fields_of(replace(blend.forest, smoothers=blend.smoothers)) | {
        "process_shares": {"held-out": blend.shares.tolist(), "later": blend.later_shares.tolist()},
        "process": process_codec.fields_of(blend.process),
    }


def learner_from(document: Fields, schema: Schema, roots: Iterable[Fields]) -> BlendLearner:
    stored = tree_codec.learner_from(document, schema, roots)
    require(not stored.is_single, "a blend needs a forest")
    forest = replace(stored, smoothers={})  # they smooth the blend, and not each part
    process = process_codec.learner_from(document["process"], forest.completed)
    shares, later = (_shares_from(document["process_shares"][name], schema) for name in ("held-out", "later"))
    return BlendLearner(forest, process, shares, later, stored.smoothers)


def _shares_from(values: object, schema: Schema) -> Floats:
    shares = numbers(values, "shares")
    require(
        len(shares) == len(schema.grids) and ((shares >= 0) & (shares <= 1)).all(), "a share is out of range"
    )
    return shares


CODEC = Codec(
    fields_of,
    learner_from,
    lambda blend: tree_codec.nested_trees(blend.forest),
    lambda blend: tree_codec.trees_checksum(blend.forest),
)
