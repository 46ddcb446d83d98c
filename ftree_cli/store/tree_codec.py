"""A tree model's settings and training data, as fields of the model file."""

import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np
from msgspec import Raw, Struct

from ftree_cli.curves.description import Description
from ftree_cli.curves.forecast_smoothing import Smoother
from ftree_cli.data import Dataset, Floats, Grid, Predictors, Records, Response, Schema
from ftree_cli.distances.names import METRICS
from ftree_cli.models.trees import TreeLearner, TreeSettings
from ftree_cli.store import tree_writer
from ftree_cli.store.arrays import pack
from ftree_cli.store.codec import Codec
from ftree_cli.store.curve_codec import check_description
from ftree_cli.store.fields import Fields, distinct, read, record_fields, require
from ftree_cli.store.tree_checksum import forest_checksum
from ftree_cli.store.tree_reader import TreeReader
from ftree_cli.tables.limits import MAX_MAGNITUDE
from ftree_cli.trees.names import COSTS, MAX_STRETCH
from ftree_cli.trees.nodes import Forest

ROW_FACTS = ("groups", "dates", "weights", "starts")


class _StoredTraining(Struct):
    ids: list[str]
    predictors: Floats
    responses: list[Fields]  # each is a packed array, or `Records`
    groups: Floats | None = None
    dates: Floats | None = None
    weights: Floats | None = None
    starts: Floats | None = None


class _StoredTrees(Struct):
    settings: TreeSettings
    sensitivity: list[float]
    training: _StoredTraining
    descriptions: dict[str, Description] = {}
    smoothers: dict[str, Smoother] = {}


def fields_of(model: TreeLearner) -> Fields:
    """Everything but the schema and the trees."""
    settings = {
        name: value for name, value in dataclasses.asdict(model.settings).items() if value is not None
    }
    return {
        "settings": settings,
        "sensitivity": model.sensitivity.tolist(),
        "descriptions": {name: record_fields(each) for name, each in model.descriptions.items()},
        "smoothers": {name: record_fields(each) for name, each in model.smoothers.items()},
        "training": {
            "ids": list(model.data.predictors.ids),
            "predictors": pack(model.data.predictors.values),
            "responses": [record_fields(each.records or each.values) for each in model.data.responses],
        }
        | {
            name: pack(fact)
            for name in ROW_FACTS
            if (fact := getattr(model.data.predictors, name)) is not None
        },
    }


def nested_trees(model: TreeLearner, jobs: int) -> Iterator[memoryview]:
    return tree_writer.nested_trees(model.forest, model.schema.columns, model.rivals, jobs)


def trees_checksum(model: TreeLearner) -> int:
    return forest_checksum(model.forest, model.rivals, model.schema.columns)


def learner_from(document: Fields, schema: Schema, roots: Iterable[Raw]) -> TreeLearner:
    require(
        all(column.levels or column.kind != "category" for column in schema.columns), "levels are missing"
    )
    stored = read(_StoredTrees, document)
    settings, data = stored.settings, _data_from(stored.training, schema)
    _check_settings(settings)
    require(len(stored.sensitivity) == len(schema.columns), "sensitivity needs a number per predictor")
    reader, is_single = TreeReader(schema.columns, len(data.predictors.ids)), settings.type == "single"
    flat = [reader.read(root, is_single) for root in roots]
    require(len(flat) == 1 if is_single else flat, "the number of trees is wrong")
    trees, rivals = zip(*flat, strict=True)
    for name, description in stored.descriptions.items():
        check_description(description, schema.grids[name])
    for name, smoother in stored.smoothers.items():
        _check_smoother(smoother, schema.grids[name])
    forest, sensitivity = Forest.of(trees), np.array(stored.sensitivity)
    return TreeLearner(data, settings, forest, sensitivity, rivals[0], stored.descriptions, stored.smoothers)


def _check_smoother(smoother: Smoother, grid: Grid) -> None:
    shapes = {each.shape for each in (smoother.mean, smoother.units, smoother.widths)}
    require(shapes == {(len(grid),)} and (smoother.units > 0).all(), "a smoother does not fit its response")


def _response_from(fields: Fields, name: str, grid: Grid, rows: int) -> Response:
    """Irregular times are stored as their records."""
    if "places" not in fields:
        values = read(Floats, fields)
        require(values.shape == (rows, len(grid)), f"the curves of {name} have the wrong shape")
        return Response(name, grid, values)
    records = read(Records, fields)
    is_inside = (records.rows < rows) & (records.places >= 0) & (records.places <= len(grid) - 1)
    require(is_inside.all() and (np.diff(records.rows) >= 0).all(), "a record is out of place")
    return Response(name, grid, records.on_grid(records.values, (rows, len(grid))), records)


def _check_settings(settings: TreeSettings) -> None:
    counts = settings.mtry, settings.min_split, settings.min_bucket, settings.components or 1
    amounts = settings.max_depth, settings.seed, settings.cp, settings.shrink, settings.arg_step or 0
    require(
        min(counts) > 0
        and min(amounts) >= 0
        and max(*counts, settings.max_depth, settings.seed) < 2**62
        and 0 <= settings.stretch <= MAX_STRETCH,
        "a setting is out of range",
    )
    is_known = settings.cost in COSTS and (settings.distance or METRICS[0]) in METRICS
    require(settings.from_file or is_known, "the cost is unknown")


def _data_from(stored: _StoredTraining, schema: Schema) -> Dataset:
    ids, values = distinct(stored.ids, "ids"), stored.predictors
    facts: Fields = {name: fact for name in ROW_FACTS if (fact := getattr(stored, name)) is not None}
    require(
        values.shape == (len(ids), len(schema.columns))
        and all(fact.shape == (len(ids),) for fact in facts.values()),
        "the training rows do not fit their ids",
    )
    for column, codes in zip(schema.columns, values.T, strict=True):
        is_valid = not column.levels or np.isin(codes[codes == codes], np.arange(len(column.levels))).all()
        require(is_valid, f"{column.name} holds a level that it does not list")
    responses = tuple(
        _response_from(packed, name, grid, len(ids))
        for (name, grid), packed in zip(schema.grids.items(), stored.responses, strict=True)
    )
    require(
        not any((abs(response.values) > MAX_MAGNITUDE).any() for response in responses),
        "a curve is too large",
    )
    if "weights" in facts:
        require((facts["weights"] > 0).all(), "a weight is not above 0")
    if "groups" in facts:
        require((np.abs(facts["groups"]) < 2**53).all(), "a group is not a whole number")
        facts["groups"] = facts["groups"].astype(np.int64)
    predictors = Predictors(ids, schema.columns, values, schema.id_column, schema.roles, **facts)
    return Dataset(predictors, responses)


CODEC = Codec(fields_of, learner_from, nested_trees, trees_checksum)
