"""What `fit`, `rules`, `predict` and `score` say about errors, unfamiliar rows and private data."""

import json

import numpy as np
import pandas as pd
import pytest

COMMANDS = pytest.mark.parametrize("command", ["fit", "rules"])


@pytest.fixture(autouse=True)
def wells(sh):
    rng = np.random.default_rng(0)
    length, spud = rng.uniform(1000, 3000, 200), pd.date_range("2020-01-01", periods=200, freq="W")
    crew = [f"secret{level}" for level in rng.integers(0, 3, 200)]
    sh.write(
        "x.csv",
        length=length,
        spud=spud,
        crew=crew,
        pad=np.arange(200) // 4,
        oil=length + rng.normal(0, 20, 200),
    )


def fitted(sh, command, *options):
    return sh.ok(command, "x.csv", "--target", "oil", "--group", "pad", *options, "-o", "m.json").stderr


@COMMANDS
def test_the_summary_and_score_give_the_same_two_errors(sh, command):
    summary, table = fitted(sh, command), sh.table("score", "m.json")
    assert list(table) == ["validation", "response", "metric", "value"]
    rmse = table.query("metric == 'rmse'").set_index("validation")["value"]
    assert f"Held-out groups of 'pad': oil has rmse {rmse['held-out']:.4g}" in summary
    assert f"Later rows, by 'spud': oil has rmse {rmse['later']:.4g}" in summary
    assert ("its 200 training rows" if command == "fit" else "no training rows") in summary
    assert "was trained on" in sh.ok("score", "m.json", "x.csv", "-q").stderr


@COMMANDS
def test_a_plot_of_actual_curves_names_training_rows(sh, command):
    size = np.random.default_rng(0).uniform(1, 2, 160)
    for name, sizes in {"old": size[:150], "new": size[150:]}.items():
        sh.write(f"{name}.csv", size=sizes)
        sh.write_curves(f"{name}_oil.csv", sizes[:, None] / [1, 2, 3])
    sh.ok(command, "old.csv", "old_oil.csv", "-o", "m.json")
    for name in ("old", "new"):
        done = sh.ok("predict", "m.json", f"{name}.csv", "--actual", f"{name}_oil.csv", "--plot", "plot.png")
        assert (f"{name}.csv: the model was trained on" in done.stderr) == (name == "old")


@COMMANDS
def test_far_rows_and_empty_predictors_are_named_but_a_next_date_is_not(sh, command):
    fitted(sh, command)
    sh.write("next.csv", length=[1000, 3100], spud="2026-01-01", crew="secret0")
    assert sh.ok("predict", "m.json", "next.csv", "--quantiles", "0.1,0.9", "-q").stderr == ""
    sh.write("odd.csv", length=[2000, 8200], spud=None, crew="secret0")
    empty, far = sh.ok("predict", "m.json", "odd.csv", "-q").stderr.splitlines()
    assert "'spud'" in empty and all(word in far for word in ("'length'", "'w1'", "8200")) and "w0" not in far


def test_a_rule_model_keeps_nothing_of_its_rows(sh):
    fitted(sh, "rules", "--max-terms", 1)
    text, table = (sh.folder / "m.json").read_text(), pd.read_csv(sh.folder / "x.csv")
    assert "secret" not in text and "w17" not in text and "training" not in json.loads(text)
    assert not any(f"{value:.4f}" in text for value in table[["length", "oil"]].to_numpy().ravel())
    assert len(sh.table("effects", "m.json", "x.csv", "--of", "crew")) == 3


@COMMANDS
def test_only_a_model_with_training_rows_takes_their_privacy(sh, command):
    (sh.folder / "x.csv").chmod(0o600)
    sh.ok(command, "x.csv", "--target", "oil", "-o", "m.json", umask=0o022)
    assert (sh.folder / "m.json").stat().st_mode & 0o777 == (0o600 if command == "fit" else 0o644)


@COMMANDS
def test_a_class_that_the_model_lacks_is_wrong(sh, command):
    sh.write("old.csv", x=np.repeat([0, 1], 30), y=np.repeat(["a", "b"], 30))
    sh.write("new.csv", x=[0, 1, 0, 1], y=["a", "b", "c", "c"])
    sh.ok(command, "old.csv", "--target", "y", "-o", "m.json")
    found = sh.table("score", "m.json", "new.csv").set_index("metric")["value"]
    assert found["accuracy"] == 0.5 and found["log_loss"] > 10


@COMMANDS
def test_the_bytes_do_not_depend_on_the_threads(sh, command):
    arguments = command, "x.csv", "--target", "oil", "--weight", "pad", "-o", "-"
    assert sh.ok(*arguments, "--jobs", 1).stdout == sh.ok(*arguments, "--jobs", 2).stdout
