"""`ftree rules`, and the other commands on its models."""

import json

import numpy as np
import pandas as pd
import pytest

RNG = np.random.default_rng(0)
A, B, C = RNG.integers(0, 10, (3, 400))
RULE = (A > 4) & (B > 2)
NOISE = RNG.normal(0, 0.1, 400)


def test_the_printed_terms_reproduce_the_predictions(sh):
    x, z = np.random.default_rng(1).random((2, 400))
    sh.write("x.csv", a=A, x=x, z=z, y=4 * z + np.sin(6 * x) * A + NOISE)
    terms = sh.table("rules", "x.csv", "--target", "y", "-o", "m.json")
    assert list(terms) == ["term", "kind", "weight", "support", "importance", "outcome", "ratio", "stability"]
    assert set(terms["kind"]) == {"intercept", "rule", "linear"}
    assert terms["importance"][1:].is_monotonic_decreasing
    frame = pd.read_csv(sh.folder / "x.csv")
    by_hand = terms["weight"][0]
    for term in terms[1:].itertuples():
        values = frame.eval(term.term) if term.kind == "rule" else eval(term.term, {"clip": np.clip, **frame})
        by_hand += term.weight * values
    np.testing.assert_allclose(sh.table("predict", "m.json", "x.csv")["prediction"], by_hand)
    pd.testing.assert_frame_equal(sh.table("show", "m.json"), terms)
    reasons = sh.table("predict", "m.json", "x.csv", "--explain")
    assert list(reasons) == ["id", "term", "kind", "contribution"]
    np.testing.assert_allclose(reasons.groupby("id", sort=False)["contribution"].sum(), by_hand)


def test_zero_and_one_are_classes_and_the_model_can_be_piped(sh):
    sh.write("x.csv", a=A, b=B, y=1 * (RULE ^ (C == 0)))
    done = sh.ok("rules", "x.csv", "--target", "y", "-o", "-", "--plot", "terms.svg")
    assert json.loads(done.stdout)["terms"][0]["term"] == "a >= 5 & b >= 3"
    assert "log odds that y is 1" in done.stderr and "a >= 5 & b >= 3" in done.stderr
    assert sh.ok("predict", "-", "x.csv", stdin=done.stdout).stdout.startswith("id,prediction,p_0,p_1\n")
    assert "log odds" in (sh.folder / "terms.svg").read_text()


def test_each_class_has_weights_that_add_up_to_its_score(sh):
    sh.write("x.csv", a=A, b=B, y=np.where(RULE, "p", np.where(A + C > 6, "q", "r")))
    terms = sh.table(
        "rules", "x.csv", "--target", "y", "--max-terms", 3, "-o", "m.json", "--plot", "terms.png"
    )
    assert list(terms["class"]) == ["p", "q", "r"] * terms["term"].nunique()
    reasons = sh.table("predict", "m.json", "x.csv", "--explain")
    odds = np.exp(reasons.pivot_table("contribution", "id", "class", aggfunc="sum", sort=False).to_numpy())
    predicted = sh.table("predict", "m.json", "x.csv")[["p_p", "p_q", "p_r"]]
    np.testing.assert_allclose(predicted, odds / odds.sum(axis=1, keepdims=True))


def test_effect_curves_are_written_for_one_response_or_several(sh):
    sh.write("x.csv", a=A, b=B)
    sh.write_curves("oil.csv", 100 + np.outer(RULE, [30, 0, -15]) + NOISE[:, None], t=[1, 2, 5])
    sh.write_curves("gas.csv", np.outer(RULE, [1, 2]), t=["2020-01-01", "2020-02-01"])
    terms = sh.table("rules", "x.csv", "oil.csv", "--max-terms", 1, "--effect-curves", "e.csv")
    effects = pd.read_csv(sh.folder / "e.csv")
    assert list(effects) == ["t", "(intercept)", "a >= 5 & b >= 3"]
    np.testing.assert_allclose(effects, [[1, 100, 30], [2, 100, 0], [5, 100, -15]], atol=0.2)
    assert terms["weight"][1] == pytest.approx(5, abs=0.1)

    outputs = ("-o", "m.json", "--effect-curves", "e.csv", "--plot", "effects.png")
    terms = sh.table("rules", "x.csv", "oil.csv", "gas.csv", "--max-terms", 1, *outputs)
    assert list(terms["response"]) == ["oil", "gas"] * 2
    assert list(pd.read_csv(sh.folder / "e.csv")["t"]) == ["1", "2", "5", "2020-01-01", "2020-02-01"]
    reasons = sh.table("predict", "m.json", "x.csv", "--explain")
    totals = reasons.groupby(["id", "response", "t"])["contribution"].sum()
    predicted = sh.table("predict", "m.json", "x.csv").groupby(["id", "response", "t"])["mean"].sum()
    np.testing.assert_allclose(totals, predicted, atol=1e-9)


def test_rules_from_a_tree_model_are_matched_by_name(sh):
    zones = np.array(list("uvwxy"))[B % 5]
    y = 10 * (np.isin(zones, ["v", "y"]) & (A > 4)) + NOISE
    sh.write("old.csv", a=A, zone=zones, y=y)
    kept = zones != "u"
    sh.write("x.csv", other=C[kept], zone=zones[kept], a=A[kept], y=y[kept])
    sh.fit("old.csv", "--target", "y")
    done = sh.ok("rules", "x.csv", "--target", "y", "--from-model", "model.json", "--max-terms", 1)
    assert "zone in (v, y) & a >= 5" in done.stdout
    assert "splits on zone" in sh.refused(
        "rules", "x.csv", "--target", "y", "--drop", "zone", "--from-model", "model.json"
    )


@pytest.mark.parametrize(
    "options",
    [("--monotone", "a"), ("--winsorize", "0.5"), ("--effect-curves", "e.csv"), ("--min-recall", "0.2")],
)
def test_bad_options_are_named(sh, options):
    assert options[0] in sh.refused("rules", "x.csv", "--target", "y", *options, status=2)
