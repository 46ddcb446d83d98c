"""The model file: one JSON document, whatever the kind of model."""

import zlib
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import orjson

from ftree_cli.errors import FtreeError
from ftree_cli.memory import require_memory
from ftree_cli.models.trees import TreeLearner
from ftree_cli.store.fields import Fields, require, schema_fields, schema_from
from ftree_cli.store.tree_codec import nested_trees, tree_fields, tree_model_from
from ftree_cli.store.tree_nodes import forest_checksum
from ftree_cli.tables.destinations import open_output
from ftree_cli.tables.sources import read_bytes, source_name

if TYPE_CHECKING:
    from ftree_cli.models.rules import RuleLearner

FORMAT = "ftree-model"
VERSION = 1
# Parsed nodes take about this many times the size of their text.
PARSED_SIZE = 8
TREES_START, TREES_END = b',"trees":[\n', b"\n]}\n"


def save_model(model: "TreeLearner | RuleLearner", path: str) -> None:
    if isinstance(model, TreeLearner):
        kind, fields = "trees", tree_fields(model)
    else:
        from ftree_cli.store.rule_codec import rule_fields

        kind, fields = "rulefit", rule_fields(model)
    document = {"format": FORMAT, "version": VERSION, "kind": kind} | schema_fields(model.schema) | fields
    document["checksum"] = _checksum(document, model)
    with open_output(path) as stream:
        if not isinstance(model, TreeLearner):
            stream.write(orjson.dumps(document, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
            return
        # A tree to a line, so that only one is ever held as nested objects.
        stream.write(memoryview(orjson.dumps(document))[:-1])
        for number, tree in enumerate(nested_trees(model)):
            stream.write((b",\n" if number else TREES_START) + orjson.dumps(tree))
        stream.write(TREES_END)


def load_model(path: str) -> "TreeLearner | RuleLearner":
    name = source_name(path)
    document = _parse(read_bytes(path), name)
    try:
        model = _model_from(document)
        require(document.pop("checksum") == _checksum(document, model), "it was changed after it was saved")
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        fault = f"{error} is missing or unknown" if isinstance(error, KeyError) else error
        raise FtreeError(f"{name} is a damaged model: {fault}. Fit it again.") from error
    return model


def _model_from(document: Fields) -> "TreeLearner | RuleLearner":
    if document["kind"] == "trees":
        return tree_model_from(document, schema_from(document), document.pop("trees"))
    from ftree_cli.store.rule_codec import rule_model_from

    require(document["kind"] == "rulefit", "its kind is unknown")
    return rule_model_from(document, schema_from(document))


def _parse(text: bytes, name: str) -> Fields:
    """Trees that still stand one to a line are parsed one by one, when they are asked for."""
    header_end = text.find(b"\n") + 1
    is_by_line = text.endswith(TREES_START, 0, header_end) and text.endswith(TREES_END)
    if not is_by_line:
        require_memory(PARSED_SIZE * len(text), f"The model {name}")
    try:
        document = orjson.loads(text[:header_end] + TREES_END if is_by_line else text)
    except orjson.JSONDecodeError as error:
        if FORMAT.encode() in text[:100]:
            raise FtreeError(f"{name} is a truncated or damaged model: {error}. Fit it again.") from error
        document = None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise FtreeError(f"{name} is not an ftree model. Give the file that `fit` or `rules` wrote, first.")
    if document.get("version") != VERSION:
        raise FtreeError(
            f"{name} has format {document.get('version')!r}, and this ftree reads {VERSION}. Upgrade ftree."
        )
    if is_by_line:
        document["trees"] = _trees_by_line(text, header_end)
    return document


def _trees_by_line(text: bytes, start: int) -> Iterator[Fields]:
    last = len(text) - len(TREES_END)
    while start < last:
        stop = text.find(b",\n", start, last)
        stop = last if stop < 0 else stop
        yield orjson.loads(memoryview(text)[start:stop])
        start = stop + 2


def _checksum(document: Fields, model: "TreeLearner | RuleLearner") -> str:
    """Catches edits and bit rot. It covers values and not their spelling, so jq may reformat the file."""
    checksum = zlib.crc32(orjson.dumps(_as_floats(document), option=orjson.OPT_SORT_KEYS))
    if isinstance(model, TreeLearner):
        checksum ^= forest_checksum(model.forest, model.rivals, model.schema.columns)
    return f"{checksum:08x}"


def _as_floats(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _as_floats(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [item if type(item) is str else _as_floats(item) for item in value]
    return float(value) + 0.0 if isinstance(value, int | float) and not isinstance(value, bool) else value
