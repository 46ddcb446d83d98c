"""--curve-predictor in every command, on simulated spectra with a peak at 930 that tells the outcome."""

import json
import re

import numpy as np
import pytest

T = np.arange(900, 1000)
NEW = ("new.csv", "--curve-predictor", "new_nir.csv")


def write_samples(sh, table, curves, count, seed, unit=1):
    rng = np.random.default_rng(seed)
    amounts = rng.uniform(0, 1, (count, 3))
    peaks = np.exp(-(((T - np.array([[930], [960], [980]])) / 4) ** 2))
    baselines = rng.normal(0, 3, (count, 3)) @ np.vander(np.linspace(-1, 1, len(T)), 3).T
    sh.write(table, y=10 * amounts[:, 0], noise=rng.normal(size=count))
    sh.write_curves(curves, unit * (amounts @ peaks + baselines + rng.normal(0, 0.003, baselines.shape)), T)


@pytest.fixture
def old(sh):
    write_samples(sh, "old.csv", "nir.csv", 120, 0)
    write_samples(sh, "new.csv", "new_nir.csv", 60, 1)
    return ("old.csv", "--target", "y", "--curve-predictor", "nir.csv")


@pytest.mark.parametrize(
    "command", ["rules", "fit --type blend --trees 60", "fit --type bagging --trees 60", "fit"]
)
def test_each_learner_finds_the_peak(sh, old, command):
    assert "form of the curve 'nir': the " in sh.ok(*command.split(), *old, "-o", "m.json").stderr
    assert sh.table("score", "m.json", *NEW).set_index("metric").value["rmse"] < 1
    assert "far outside" not in sh.ok("predict", "m.json", *NEW, "--quantiles", "0.1,0.9").stderr
    assert sh.table("importance", "m.json").predictor.tolist() == ["nir", "noise"]
    stretches = sh.table("importance", "m.json", "--by-stretch", "--plot", "stretches.svg")
    assert stretches["from"].tolist() == [900, *(stretches["to"][:-1] + 1)] and stretches["to"].max() == 999
    best = stretches.loc[stretches.importance.idxmax()]
    assert best["from"] < 938 and best["to"] > 922 and (sh.folder / "stretches.svg").exists()


def test_rules_read_well_and_hold_no_rows(sh, old):
    terms = sh.table("rules", *old, "--terms", "rules", "--max-terms", 3, "-o", "m.json").term
    assert any(
        re.match(r"(slope|curvature) of (standardised )?nir at 9[23]\d (<|>=) ", term) for term in terms
    )
    assert '"w17"' not in (sh.folder / "m.json").read_text()
    assert set(sh.table("importance", "m.json", *NEW, "--local").predictor) == {"nir", "noise"}
    assert set(sh.table("effects", "m.json", *NEW, "--interactions").predictor) == {"nir", "noise"}
    assert "Name one of its points" in sh.refused("effects", "m.json", *NEW, "--of", "nir", status=2)
    point = json.loads((sh.folder / "m.json").read_text())["terms"][0]["conditions"][0]["predictor"]
    assert sh.table("effects", "m.json", *NEW, "--of", point).value.std() > 0.5
    assert "flatters" in sh.ok("score", "m.json", "old.csv", "--curve-predictor", "nir.csv").stderr


def test_a_curve_in_another_unit_is_named_once(sh, old):
    sh.fit(*old)
    write_samples(sh, "new.csv", "new_nir.csv", 3, 1, unit=1000)
    notices = sh.ok("predict", "model.json", *NEW, "-q").stderr
    assert notices.count("far outside") == 1 and "the curve 'nir'" in notices


def test_the_bytes_do_not_depend_on_the_threads(sh, old):
    assert sh.fit(*old, "--jobs", 1) == sh.fit(*old, "--jobs", 3)


@pytest.mark.parametrize("kind", ["randomforest", "blend"])
def test_a_curve_of_noise_explains_nothing(sh, kind):
    rng = np.random.default_rng(0)
    sh.write("x.csv", y=rng.normal(size=100))
    sh.write_curves("nir.csv", rng.normal(size=(100, 200)))
    sh.fit("x.csv", "--target", "y", "--curve-predictor", "nir.csv", "--type", kind, "--trees", 100)
    assert sh.table("score", "model.json").set_index("metric").value["r2"] < 0.1
