"""`show`, `importance` and `effects`, and the plots of all commands that read a model."""

import os

import numpy as np
import pytest

A, B = np.repeat([0, 1], 40), np.tile(["north", "south"], 40)
CURVES = np.c_[10 * A, 4 * (2 * A - 1) * ((B == "south") - 0.5)]
AWKWARD = "a [bold]very[/bold] long $\\name$ for the amount of proppant pumped per metre of lateral"


@pytest.fixture
def tree(sh):
    sh.write("x.csv", a=A, b=B)
    sh.write_curves("y.csv", CURVES)
    sh.fit("x.csv", "y.csv", "--cost", "l2square")


def test_nodes_members_and_leaves(sh, tree):
    nodes = sh.table("show", "model.json").astype(object).fillna("").set_index("path")
    assert nodes.loc["0"].tolist() == [80, 2320, "a", 0.5, "", ""]
    assert nodes.loc["0r"].tolist() == [40, 160, "b", "", "north", "a >= 0.5"]
    assert nodes["rule"]["0rr"] == "a >= 0.5 & b in (south)"
    assert sh.table("show", "model.json", "--node", "0r")["side"].tolist() == ["left", "right"] * 20
    assert (
        sh.table("show", "model.json", "--leaves")["leaf"].tolist()
        == ["0ll", "0lr"] * 20 + ["0rl", "0rr"] * 20
    )
    assert "no such node" in sh.refused("show", "model.json", "--node", "0lll", status=2)


def test_the_drawing_fits_the_terminal_and_cuts_nothing(sh):
    sh.write("x.csv", **{AWKWARD: A})
    sh.write_curves("y.csv", CURVES)
    sh.fit("x.csv", "y.csv")
    drawing = sh.ok("show", "model.json", "--format", "table", env=os.environ | {"COLUMNS": "60"}).stdout
    assert max(map(len, drawing.splitlines())) <= 60
    assert f"`{AWKWARD}` >= 0.5 [0r]" in " ".join(drawing.split())


def test_importance_and_effects(sh, tree):
    assert sh.table("importance", "model.json", "--method", "gain").to_numpy().tolist() == [
        ["a", 2000, 1],
        ["b", 320, 0.16],
    ]
    by_time = sh.table("importance", "model.json", "--method", "gain", "--by-time")
    assert by_time.to_numpy().tolist() == [
        ["a", "y", 0, 2000],
        ["a", "y", 1, 0],
        ["b", "y", 0, 0],
        ["b", "y", 1, 320],
    ]
    pair = sh.table("effects", "model.json", "--of", "A,b").set_index(["a", "b", "t"])["value"]
    assert (pair[1, "south", 0], pair[1, "south", 1], pair[0, "south", 1]) == (10, 2, -2)
    assert sh.table("effects", "model.json", "--interactions")["h"].tolist() == pytest.approx(
        [(4 / 29) ** 0.5] * 3
    )


FITS = {
    "curves": [
        "fit",
        "x.csv",
        "y.csv",
        "--drop",
        "number",
        "--drop",
        "kind",
        "--type",
        "bagging",
        "--trees",
        9,
    ],
    "number": ["fit", "x.csv", "--target", "number", "--drop", "kind"],
    "classes": ["fit", "x.csv", "--target", "kind", "--drop", "number"],
    "rules": ["rules", "x.csv", "--target", "kind", "--drop", "number"],
}


@pytest.mark.parametrize("kind", FITS)
def test_every_plot_is_drawn_with_users_text_as_text(sh, kind):
    sh.write("x.csv", **{AWKWARD: A}, b=B, number=CURVES.sum(axis=1), kind=np.where(A, "wet", "dry"))
    sh.write_curves("y.csv", CURVES, ["2024-01-01", "2024-02-01"])
    sh.ok(*FITS[kind], "-o", "m.json")
    rows = ["x.csv"] if kind == "rules" else []
    commands = [
        ["show", "m.json", *([] if rows else ["--node", "0"])],
        ["importance", "m.json", *(["--by-time"] if kind == "curves" else [])],
        ["effects", "m.json", *rows, "--of", AWKWARD],
        ["effects", "m.json", *rows, "--of", f"b,{AWKWARD}"],
        ["effects", "m.json", *rows, "--interactions"],
    ]
    for command in commands:
        assert sh.ok(*command, "--plot", "p.svg", "-q").stderr == ""
        assert "$\\name$" in (sh.folder / "p.svg").read_text()
    extras = {"curves": ["--quantiles", "0.1,0.5,0.9", "--actual", "y.csv"], "number": ["--per-tree"]}
    said = sh.ok("predict", "m.json", "x.csv", *extras.get(kind, []), "--plot", "p.png", "-q").stderr
    assert ["was trained on" in line for line in said.splitlines()] == ([True] if kind == "curves" else [])
    assert (sh.folder / "p.png").read_bytes().startswith(b"\x89PNG")
