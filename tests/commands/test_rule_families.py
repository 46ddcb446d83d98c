"""Rates, costs, survival and classes, from the file to the forecast."""

import base64
import re

import numpy as np
import pytest
from statsmodels.duration.survfunc import SurvfuncRight

ROWS = 3000
RNG = np.random.default_rng(0)
YOUNG, YEARS, NOISE = RNG.integers(0, 2, ROWS), RNG.uniform(0.1, 2, ROWS), RNG.random(ROWS)
YEARS = np.where(YOUNG, YEARS / 4, YEARS)  # so the young have fewer claims, at a higher rate
CLAIMS = RNG.poisson(YEARS * (1 + 2 * YOUNG))
DEATH, LEAVES = RNG.exponential(1 / (0.1 + 0.2 * YOUNG)), RNG.uniform(0, 12, ROWS)
SURVIVAL = {"young": YOUNG, "t": np.ceil(10 * np.minimum(DEATH, LEAVES)) / 10, "died": DEATH <= LEAVES}


def metrics(table):
    return dict(zip(table["metric"], table["value"], strict=True))


@pytest.mark.parametrize("family", ["auto", "tweedie"])
def test_an_exposure_is_an_offset_that_forecasts_are_multiplied_by(sh, family):
    sh.write("x.csv", young=YOUNG, noise=NOISE, years=np.r_[0, YEARS[1:]], claims=CLAIMS)
    options = ("--target", "claims", "--exposure", "years", "--family", family, "--max-terms", 1)
    terms = sh.table("rules", "x.csv", *options, "-o", "m.json").set_index("term")
    is_young = terms.index[1] == "young == 1"
    inside = np.flatnonzero(YOUNG[1:] == is_young) + 1
    assert terms["ratio"].iloc[1] == pytest.approx(3 if is_young else 1 / 3, rel=0.1)
    assert terms["outcome"].iloc[1] == pytest.approx(CLAIMS[inside].sum() / YEARS[inside].sum())
    sh.write("new.csv", young=[0, 1, 1, 1], noise=0.5, Years=[1, 1, 10, 0])
    found = sh.table("predict", "m.json", "new.csv", "--quantiles", "0.1,0.9")
    np.testing.assert_allclose(found["prediction"], [1, 3, 30, 0], rtol=0.1)
    reasons = sh.table("predict", "m.json", "new.csv", "--explain").groupby("id")["contribution"].sum()
    np.testing.assert_allclose(np.exp(reasons[:3]), found["prediction"][:3])
    own, measured = metrics(sh.table("score", "m.json")), metrics(sh.table("score", "m.json", "x.csv"))
    assert list(own) == list(measured) and 0.05 < own["deviance_explained"] < measured["deviance_explained"]
    assert own["rmse"] == pytest.approx(measured["rmse"], rel=0.01)
    sh.ok("report", "m.json", "new.csv", "-o", "page.html")
    page = (sh.folder / "page.html").read_text()
    assert f"explained {own['deviance_explained']:.0%} of the deviance" in page
    assert "Effects on claims per years" in page and f">{terms['ratio'].iloc[1]:.3g}<" in page
    sh.write("bare.csv", young=[0], noise=[0.5])
    assert "years" in sh.refused("predict", "m.json", "bare.csv")


def test_an_exposure_that_is_also_the_weight_is_noticed_for_counts_alone(sh):
    sh.write("x.csv", young=YOUNG[:200], years=YEARS[:200], claims=CLAIMS[:200])
    options = ("rules", "x.csv", "--target", "claims", "--exposure", "years", "--weight", "years")
    assert "years counts twice" in sh.ok(*options).stderr
    assert "twice" not in sh.ok(*options, "--family", "tweedie").stderr


def test_gamma_gives_ratios_of_costs_for_weighted_groups(sh):
    costs = np.random.default_rng(1).gamma(4, 250 * (1 + (NOISE > 0.8)))
    sh.write("x.csv", noise=NOISE.round(1), home=np.arange(ROWS) // 3, count=1 + CLAIMS, cost=costs)
    options = ("--target", "cost", "--family", "gamma", "--group", "home", "--weight", "count")
    sh.ok("rules", "x.csv", *options, "-o", "m.json", "--calibration-plot", "fit.svg")
    sh.write("new.csv", noise=[0.2, 1.0])
    np.testing.assert_allclose(
        sh.table("predict", "m.json", "new.csv")["prediction"], [1000, 2000], rtol=0.07
    )
    assert "Mean forecast" in (sh.folder / "fit.svg").read_text()


def test_a_bad_name_for_the_calibration_plot_is_blamed_on_its_own_option(sh):
    message = sh.refused("rules", "x.csv", "--target", "y", "--calibration-plot", "fit.jpg", status=2)
    assert "--calibration-plot fit.jpg" in message


def test_cox_gives_hazard_ratios_and_the_survival_of_kaplan_and_meier(sh):
    sh.write("x.csv", **SURVIVAL)
    terms = sh.table("rules", "x.csv", "--target", "t", "--event", "died", "-o", "m.json")
    assert len(terms) == 2 and max(terms["ratio"][1], 1 / terms["ratio"][1]) == pytest.approx(3, rel=0.1)
    assert terms["outcome"][0] == pytest.approx(SURVIVAL["died"].sum() / SURVIVAL["t"].sum())
    sh.write("new.csv", young=[0, 1])
    for young, curve in enumerate(sh.curves("predict", "m.json", "new.csv", "--at", "0,1,5.05")):
        peer = SurvfuncRight(SURVIVAL["t"][young == YOUNG], SURVIVAL["died"][young == YOUNG])
        expected = [1, *peer.surv_prob[peer.surv_times.searchsorted([1, 5.05], "right") - 1]]
        np.testing.assert_allclose(curve, expected, atol=0.02)
    long = sh.table("predict", "m.json", "new.csv", "--layout", "long")
    assert long["response"].tolist() == ["relative_hazard"] * 2
    assert long["mean"].tolist() == sh.table("predict", "m.json", "new.csv")["prediction"].tolist()
    measured = metrics(sh.table("score", "m.json", "x.csv"))
    assert measured == pytest.approx(metrics(sh.table("score", "m.json")), abs=0.02)
    assert measured["concordance"] > 0.6
    assert "followed beyond" in sh.refused("predict", "m.json", "new.csv", "--at", "365")
    for options in (("--quantiles", "0.1,0.9"), ("--total", "age"), ("--threshold", "0.2")):
        assert options[0] in sh.refused("predict", "m.json", "new.csv", *options, status=2)
    sh.ok("report", "m.json", "x.csv", "-o", "page.html")
    page = (sh.folder / "page.html").read_text()
    assert "Concordance" in page and "Forecast of the relative hazard of died" in page
    pictures = [base64.b64decode(each).decode() for each in re.findall('base64,([^"]+)', page)]
    assert "died (log hazard)" in pictures[-2] and "relative hazard of died" in pictures[-1]
    assert "actual" not in pictures[-1]


@pytest.mark.parametrize(
    ("option", "cell", "message"),
    [
        ("--event", "2", "neither 1 nor 0"),
        ("--event", "", "event is missing"),
        ("--exposure", "-1", "negative"),
        ("--exposure", "", "exposure is missing"),
    ],
)
def test_a_bad_event_or_exposure_is_refused_by_its_line(sh, option, cell, message):
    sh.write("x.csv", a=range(9), y=range(1, 10), role=[*"11111111", cell])
    refusal = sh.refused("rules", "x.csv", "--target", "y", option, "role")
    assert message in refusal and "line 10" in refusal


def test_the_positive_class_and_its_threshold(sh):
    status = np.where(NOISE < 0.1 + 0.3 * YOUNG, "bad", "good")
    sh.write("x.csv", young=YOUNG, status=status)
    done = sh.ok("rules", "x.csv", "--target", "status", "--positive", "Bad", "-o", "m.json")
    assert "log odds that status is bad" in done.stderr and ", base_rate 0.7" in done.stderr
    assert sh.table("show", "m.json")["outcome"][0] == pytest.approx((status == "bad").mean())
    assert set(sh.table("predict", "m.json", "x.csv")["prediction"]) == {"good"}
    called = sh.table("predict", "m.json", "x.csv", "--threshold", 0.25)["prediction"]
    assert ((called == "bad") == YOUNG).all()
    found = metrics(sh.table("score", "m.json", "x.csv", "--plot", "calibration.svg"))
    assert found["accuracy"] == found["base_rate"] and 0.3 < found["average_precision"] < 0.4
    assert all(name in done.stderr for name in found)
    assert "status is bad" in (sh.folder / "calibration.svg").read_text()


@pytest.mark.parametrize("lowest", [0, -0.01])
def test_an_outcome_that_is_never_negative_has_no_negative_forecast(sh, lowest):
    a, b = np.random.default_rng(0).random((2, 400))
    sh.write("x.csv", a=a, b=b, y=np.maximum(a + b - 0.6, lowest))
    sh.ok("rules", "x.csv", "--target", "y", "--terms", "linear", "-o", "m.json")
    forecasts = sh.table("predict", "m.json", "x.csv")["prediction"]
    assert forecasts.min() == 0 if lowest == 0 else forecasts.min() < -0.1
    reasons = sh.table("predict", "m.json", "x.csv", "--explain")
    np.testing.assert_allclose(reasons.groupby("id", sort=False)["contribution"].sum(), forecasts, atol=1e-12)
    assert (reasons["kind"] == "floor").sum() == (forecasts == 0).sum()


@pytest.mark.parametrize(
    "options",
    [
        ("--power", "1.5"),
        ("--power", "2", "--family", "tweedie"),
        ("--family", "cox"),
        ("--event", "e", "--family", "gamma"),
        ("--exposure", "e", "--family", "binomial"),
        ("--min-support", "0.5"),
    ],
)
def test_options_that_do_not_fit_are_named(sh, options):
    assert options[0] in sh.refused("rules", "x.csv", "--target", "y", *options, status=2)
