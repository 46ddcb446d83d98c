"""A model file gives back its model, or an error: never a crash or another number."""

import copy
import json
import random
from dataclasses import replace

import numpy as np
import pytest

from ftree_cli.data import Predictor
from ftree_cli.errors import FtreeError
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.models.tree_importance import tree_importance
from ftree_cli.reports.trees import TreeView
from ftree_cli.store import model_file
from ftree_cli.store.model_file import load_model, save_model
from tests.fitted import model_of
from tests.reference import mixed_data

KINDS = {
    "single": {"min_split": 6},
    "pruned": {"cp": "auto", "min_split": 6},
    "forest": {"type": "randomforest", "trees": 3, "mtry": 2, "min_bucket": 2, "shrink": 2.0, "stretch": 1.1},
}
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    10**6,
    2**40,
    0.5,
    1e308,
    "",
    "x0",
    "left",
    [],
    [0],
    [[]],
    {},
    {"n": 1},
]


def saved(kind, path):
    data = mixed_data(0, gaps=0.1)
    columns = list(data.predictors.columns)
    columns[1] = Predictor("x1", "ordered", ("none", "low", "mid", "high"))
    model = model_of(
        replace(data, predictors=replace(data.predictors, columns=tuple(columns))), **KINDS[kind]
    )
    save_model(model, str(path))
    return model


def bands(model, rows):
    return np.vstack([Forecaster(model, 1, [0.1, 0.9], total).forecast(rows)[1] for total in (False, True)])


def places(value):
    """Every container and key in a JSON value."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def mutate(document, rng):
    document = copy.deepcopy(document)
    container, key = rng.choice(list(places(document if rng.random() < 0.6 else {"": document["training"]})))
    if rng.random() < 0.25:
        del container[key]
    else:
        container[key] = copy.deepcopy(rng.choice(ODD_VALUES))
    return document


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["m.json", "m.json.gz"])
def test_a_model_comes_back_whole(kind, name, tmp_path):
    model, rows = saved(kind, tmp_path / name), mixed_data(1).predictors
    loaded = load_model(str(tmp_path / name))
    np.testing.assert_array_equal(bands(loaded, rows), bands(model, rows))
    for field in ("predictor", "start", "stop", "depth", "cost"):
        np.testing.assert_array_equal(loaded.learner.forest.nodes[field], model.learner.forest.nodes[field])
    assert (loaded.learner.settings, loaded.errors.scores) == (model.learner.settings, model.errors.scores)
    assert TreeView(loaded.learner).rules == TreeView(model.learner).rules
    save_model(loaded, str(tmp_path / f"again-{name}"))
    assert (tmp_path / f"again-{name}").read_bytes() == (tmp_path / name).read_bytes()


def test_a_reformatted_model_still_loads(tmp_path):
    model = saved("single", tmp_path / "m.json")
    as_jq_does = json.loads(
        (tmp_path / "m.json").read_text(), parse_float=lambda text: json.loads(text.removesuffix(".0"))
    )
    (tmp_path / "m.json").write_text(json.dumps(as_jq_does, indent=1, sort_keys=True))
    assert load_model(str(tmp_path / "m.json")).learner.settings == model.learner.settings


@pytest.mark.parametrize("kind", ["single", "forest"])
def test_an_edited_model_is_refused_or_means_the_same(kind, tmp_path):
    path, rng, rows = tmp_path / "m.json", random.Random(0), mixed_data(1).predictors
    expected = bands(saved(kind, path), rows)
    document, refused = json.loads(path.read_text()), 0
    for _ in range(400):
        path.write_text(json.dumps(mutate(document, rng)))
        try:
            np.testing.assert_array_equal(bands(load_model(str(path)), rows), expected)
        except FtreeError as error:
            assert "m.json" in str(error)
            refused += 1
    assert refused > 300


@pytest.mark.parametrize("kind", ["single", "forest"])
def test_no_edit_reaches_a_kernel_even_with_a_forged_checksum(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(model_file, "_verify", lambda *_: None)
    path, rng, rows = tmp_path / "m.json", random.Random(1), mixed_data(1).predictors
    saved(kind, path)
    document = json.loads(path.read_text())
    for _ in range(300):
        path.write_text(json.dumps(mutate(document, rng)))
        try:
            model = load_model(str(path))
        except FtreeError:
            continue
        assert np.isfinite(model.learner.predict(rows.values, 1)).all()
        assert tree_importance(model.learner, "permutation", False, 0, 1).values.shape == (4,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[: len(text) // 2], "truncated"),
        (lambda text: text.replace('"version":2', '"version":3'), "Upgrade ftree"),
        (lambda text: text.replace('"indices":[', '"indices":[60', 1), "past the last training row"),
        (lambda text: text.replace('"mtry":2', '"mtry":"2"'), r"Expected `int`, got `str`.*settings\.mtry"),
        (lambda text: text.replace('"indices":[', '"indices":[0,', 1), "number of its indices"),
        (
            lambda text: text.replace('"threshold":', '"threshold":1e-3,"was":', 1),
            "changed after it was saved",
        ),
        (lambda text: "id,x\n1,2\n", "not an ftree model"),
        (lambda text: "", "is empty. Check the step"),
    ],
)
def test_the_error_names_the_fault(change, message, tmp_path):
    saved("forest", tmp_path / "m.json")
    (tmp_path / "m.json").write_text(change((tmp_path / "m.json").read_text()))
    with pytest.raises(FtreeError, match=message):
        load_model(str(tmp_path / "m.json"))
