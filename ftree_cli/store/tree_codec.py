"""A tree model's settings and training data, as fields of the model file."""

import dataclasses
from collections.abc import Iterable, Iterator

import numpy as np

from ftree_cli.curves.forecast_smoothing import Smoother
from ftree_cli.data import Dataset, Grid, Predictors, Records, Response, Schema
from ftree_cli.distances.names import METRICS
from ftree_cli.models.trees import TreeLearner, TreeSettings
from ftree_cli.store.codec import Codec
from ftree_cli.store.curve_codec import description_from
from ftree_cli.store.fields import Fields, numbers, pack, require, texts, unpack
from ftree_cli.store.records import record_fields, record_from
from ftree_cli.store.tree_nodes import Flattener, forest_checksum, nest
from ftree_cli.tables.limits import MAX_MAGNITUDE
from ftree_cli.trees.names import COSTS, MAX_STRETCH
from ftree_cli.trees.nodes import Forest

ROW_FACTS = ("groups", "dates", "weights", "starts")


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


def nested_trees(model: TreeLearner) -> Iterator[object]:
    return (nest(tree, model.schema.columns, model.rivals) for tree in model.forest.trees())


def trees_checksum(model: TreeLearner) -> int:
    return forest_checksum(model.forest, model.rivals, model.schema.columns)


def learner_from(document: Fields, schema: Schema, roots: Iterable[Fields]) -> TreeLearner:
    require(
        all(column.levels or column.kind != "category" for column in schema.columns), "levels are missing"
    )
    settings, data = _settings_from(document["settings"]), _data_from(document["training"], schema)
    sensitivity = numbers(document["sensitivity"], "sensitivity")
    require(len(sensitivity) == len(schema.columns), "sensitivity needs a number per predictor")
    flattener, is_single = Flattener(schema.columns, len(data.predictors.ids)), settings.type == "single"
    flat = [flattener.flatten(root, is_single) for root in roots]
    require(len(flat) == 1 if is_single else flat, "the number of trees is wrong")
    trees, rivals = zip(*flat, strict=True)
    descriptions = {
        name: description_from(each, schema.grids[name])
        for name, each in document.get("descriptions", {}).items()
    }
    smoothers = {
        name: _smoother_from(each, schema.grids[name]) for name, each in document.get("smoothers", {}).items()
    }
    return TreeLearner(data, settings, Forest.of(trees), sensitivity, rivals[0], descriptions, smoothers)


def _smoother_from(fields: Fields, grid: Grid) -> Smoother:
    smoother = record_from(Smoother, fields)
    shapes = {each.shape for each in (smoother.mean, smoother.units, smoother.widths)}
    require(shapes == {(len(grid),)} and (smoother.units > 0).all(), "a smoother does not fit its response")
    return smoother


def _response_from(fields: Fields, name: str, grid: Grid, rows: int) -> Response:
    """Irregular times are stored as their records."""
    if "places" not in fields:
        return Response(name, grid, unpack(fields, (rows, len(grid))))
    records = record_from(Records, fields)
    is_inside = (records.rows < rows) & (records.places >= 0) & (records.places <= len(grid) - 1)
    require(is_inside.all() and (np.diff(records.rows) >= 0).all(), "a record is out of place")
    return Response(name, grid, records.on_grid(records.values, (rows, len(grid))), records)


def _settings_from(fields: Fields) -> TreeSettings:
    settings = TreeSettings(**fields)
    counts = (
        settings.mtry,
        settings.min_split,
        settings.min_bucket,
        settings.max_depth + 1,
        settings.components or 1,
        settings.seed + 1,
    )
    require(all(type(count) is int and 0 < count < 2**62 for count in counts), "a setting is no whole number")
    amounts = numbers([settings.cp, settings.shrink, settings.stretch, settings.arg_step or 0], "settings")
    require((amounts >= 0).all() and settings.stretch <= MAX_STRETCH, "a setting is out of range")
    require(settings.type in ("single", "bagging", "randomforest"), "the type of model is unknown")
    is_known = settings.cost in COSTS and (settings.distance or METRICS[0]) in METRICS
    require(settings.from_file or is_known, "the cost is unknown")
    cp, shrink, stretch, _ = amounts.tolist()
    return dataclasses.replace(settings, cp=cp, shrink=shrink, stretch=stretch)


def _data_from(fields: Fields, schema: Schema) -> Dataset:
    ids = texts(fields["ids"], "ids")
    values = unpack(fields["predictors"], (len(ids), len(schema.columns)))
    for column, codes in zip(schema.columns, values.T, strict=True):
        is_valid = not column.levels or np.isin(codes[codes == codes], np.arange(len(column.levels))).all()
        require(is_valid, f"{column.name} holds a level that it does not list")
    responses = tuple(
        _response_from(packed, name, grid, len(ids))
        for (name, grid), packed in zip(schema.grids.items(), fields["responses"], strict=True)
    )
    require(
        not any((abs(response.values) > MAX_MAGNITUDE).any() for response in responses),
        "a curve is too large",
    )
    facts: Fields = {name: unpack(fields[name], (len(ids),)) for name in ROW_FACTS if name in fields}
    if "weights" in facts:
        require((facts["weights"] > 0).all(), "a weight is not above 0")
    if "groups" in facts:
        require((np.abs(facts["groups"]) < 2**53).all(), "a group is not a whole number")
        facts["groups"] = facts["groups"].astype(np.int64)
    predictors = Predictors(ids, schema.columns, values, schema.id_column, schema.roles, **facts)
    return Dataset(predictors, responses)


CODEC = Codec(fields_of, learner_from, nested_trees, trees_checksum)
