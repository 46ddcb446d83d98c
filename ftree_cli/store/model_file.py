"""The model file: one JSON document, whatever the kind of model."""

from collections.abc import Sequence
from functools import partial

import msgspec
import orjson

from ftree_cli.errors import FtreeError
from ftree_cli.memory import require_memory
from ftree_cli.models.model import Model
from ftree_cli.store import format1
from ftree_cli.store.checksums import value_checksum
from ftree_cli.store.codec import codec_for
from ftree_cli.store.curve_codec import curve_predictor_fields, with_curve_predictors
from ftree_cli.store.errors_codec import error_fields, model_from
from ftree_cli.store.fields import Fields, require
from ftree_cli.store.schema_codec import schema_fields, schema_from
from ftree_cli.tables.destinations import open_output
from ftree_cli.tables.sources import empty_input, read_bytes, source_name
from ftree_cli.threads import map_in_order

FORMAT = "ftree-model"
VERSION = 2
# Beside its text, a model takes about this many times as much memory.
LOADED_SIZE = 3
TREES_START, TREES_END = b',"trees":[\n', b"\n]}\n"
DAMAGE = (
    msgspec.MsgspecError,
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    TypeError,
    ValueError,
)


def save_model(model: Model, path: str, sources: Sequence[str] = (), jobs: int = 1) -> None:
    """A model that holds training rows is no more readable than the `sources` of those."""
    learner, codec = model.learner, codec_for(model.learner.kind)
    document = {"format": FORMAT, "version": VERSION, "kind": learner.kind} | schema_fields(model.schema)
    document |= curve_predictor_fields(model.schema)
    document |= codec.fields_of(learner) | error_fields(model)
    checksums = partial(codec.trees_checksum, learner), partial(value_checksum, document)
    of_trees, of_values = map_in_order(lambda checksum: checksum(), checksums, jobs)
    document["checksum"] = f"{of_values ^ of_trees:08x}"
    with open_output(path, sources=sources if learner.training else ()) as stream:
        if codec.nested_trees is None:
            stream.write(orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
            return
        # A tree to a line, so that only a few are ever held as text.
        stream.write(memoryview(orjson.dumps(document))[:-1])
        for number, trees in enumerate(codec.nested_trees(learner, jobs)):
            stream.write(b",\n" if number else TREES_START)
            stream.write(trees)
        stream.write(TREES_END)


def load_model(path: str, with_errors: bool = False, jobs: int = 1) -> Model:
    """Format 1 stores no held-out errors, and `with_errors` says whether to take the time to measure them."""
    name = source_name(path)
    document = _parse(read_bytes(path), name)
    try:
        codec = codec_for(document["kind"])
        schema = with_curve_predictors(schema_from(document), document)
        learner = codec.learner_from(document, schema, document.pop("trees"))
        _verify(document, codec.trees_checksum(learner))
        if document["version"] == VERSION:
            return model_from(document, learner)
    except DAMAGE as error:
        fault = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise FtreeError(f"{name} is a damaged model: {fault}. Fit it again.") from error
    return format1.migrated(learner, with_errors, jobs)


def _verify(document: Fields, of_trees: int) -> None:
    stored = document.pop("checksum")
    possible = format1.checksums(document) if document["version"] == 1 else [value_checksum(document)]
    require(any(stored == f"{each ^ of_trees:08x}" for each in possible), "it was changed after it was saved")


def _parse(text: bytes, name: str) -> Fields:
    """Each tree is left as text, so that only one is ever held as nested objects."""
    try:
        parts = msgspec.json.decode(text, type=dict[str, msgspec.Raw])
        if msgspec.json.decode(parts["format"]) == FORMAT:
            require_memory(LOADED_SIZE * len(text), f"The model {name}")
            _check_version(msgspec.json.decode(parts["version"]), name)
            trees = msgspec.json.decode(parts.pop("trees", b"[]"), type=list[msgspec.Raw])
            return {key: msgspec.json.decode(part) for key, part in parts.items()} | {"trees": trees}
    except DAMAGE as error:
        if FORMAT.encode() in text[:100]:
            raise FtreeError(f"{name} is a truncated or damaged model: {error}. Fit it again.") from error
    if not text:
        raise empty_input(name)
    raise FtreeError(f"{name} is not an ftree model. Give the file that `fit` or `rules` wrote, first.")


def _check_version(version: object, name: str) -> None:
    if version not in range(1, VERSION + 1):
        raise FtreeError(
            f"{name} has format {version!r}, and this ftree reads up to {VERSION}. Upgrade ftree."
        )
