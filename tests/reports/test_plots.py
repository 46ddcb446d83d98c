"""Each command's plot draws the numbers that its table gives, or that the data implies."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist

from ftree_cli.commands.app import build_app

A, B = np.repeat([0, 1], 40), np.tile(["north", "south"], 40)
CURVES = np.c_[10 * A, 4 * (2 * A - 1) * ((B == "south") - 0.5)]
LINES = np.array([[0.0, 1], [9, 12], [1, 2], [5, 5]])


@pytest.fixture
def drawn(sh, monkeypatch):
    """Run a command in this process, and give its figure's axes and its table."""
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))
    monkeypatch.chdir(sh.folder)
    sh.write("x.csv", a=A, b=B)
    sh.write_curves("y.csv", CURVES)
    sh.write_curves("lines.csv", LINES)

    def run(command):
        build_app()([*command.split(), "--quiet"], standalone_mode=False)

    def drawn(command):
        run(f"{command} --plot plot.svg -o table.csv")
        return figures[-1].axes, pd.read_csv("table.csv")

    run("fit x.csv y.csv --cost l2square -o m.json")
    return drawn


def names(ticks):
    return [tick.get_text() for tick in ticks]


def test_calibration_compares_rates_when_rows_have_exposures(drawn, sh):
    years = np.tile([1, 100], 40)
    claims = years * (1 + 2 * A) + np.tile([0, 0, 1, -1], 20)
    sh.write("rates.csv", a=A, years=years, claims=claims)
    sh.ok("rules", "rates.csv", "--target", "claims", "--exposure", "years", "-o", "r.json")
    (axes,), _ = drawn("score r.json rates.csv")
    np.testing.assert_allclose(axes.lines[0].get_xydata().astype(float), [[1, 1], [3, 3]], atol=0.01)
    assert axes.get_title() == "claims per years"


def test_importance_is_a_bar_per_predictor_with_the_largest_on_top(drawn):
    (axes,), _ = drawn("importance m.json --method gain")
    assert [bar.get_width() for bar in axes.patches] == [2000, 320]
    assert names(axes.get_yticklabels()) == ["a", "b"] and axes.yaxis_inverted()


def test_importance_by_time_is_a_line_per_predictor(drawn):
    (axes,), _ = drawn("importance m.json --method gain --by-time")
    assert {line.get_label(): line.get_ydata().tolist() for line in axes.lines} == {
        "a": [2000, 0],
        "b": [0, 320],
    }


def test_an_effect_is_a_curve_per_level(drawn):
    (axes,), table = drawn("effects m.json --of b")
    expected = {level: part["value"].tolist() for level, part in table.groupby("b")}
    assert {line.get_label(): line.get_ydata().tolist() for line in axes.lines} == expected


def test_a_pairs_surface_has_the_first_predictor_across(drawn):
    (axes, _), _ = drawn("effects m.json --of a,b")
    np.testing.assert_array_equal(axes.images[0].get_array(), [[1, 4], [-1, 6]])
    assert (axes.get_xlabel(), axes.get_ylabel(), axes.images[0].origin) == ("a", "b", "lower")
    assert names(axes.get_yticklabels()) == ["north", "south"]


def test_interactions_are_bars_of_h(drawn):
    (overall, pairs), table = drawn("effects m.json --interactions")
    assert [bar.get_width() for bar in [*overall.patches, *pairs.patches]] == pytest.approx(list(table["h"]))
    assert names(pairs.get_yticklabels()) in (["a with b"], ["b with a"])


def test_a_tree_has_a_panel_per_leaf_with_its_members_and_their_mean(drawn):
    (branches, *leaves, sides), _ = drawn("show m.json --node 0")
    assert [axes.lines[-1].get_ydata().tolist() for axes in leaves] == [[0, 2], [0, -2], [10, -2], [10, 2]]
    assert [len(axes.lines) - 1 for axes in leaves] == [20] * 4
    assert names(branches.texts)[1:3] == ["a < 0.5\nn = 40", "b in (north)\nn = 20"]
    means = {line.get_label(): line.get_ydata().tolist() for line in sides.lines if line.get_linewidth() > 1}
    assert means == {"left, n = 40": [0, 0], "right, n = 40": [10, 0]}


def test_a_heat_map_holds_the_distances_of_the_ids_on_its_axes(drawn):
    (axes, _), _ = drawn("distmat lines.csv")
    rows = [int(name[1:]) for name in names(axes.get_yticklabels())]
    assert sorted(rows) == [0, 1, 2, 3] and abs(rows.index(0) - rows.index(2)) == 1
    np.testing.assert_allclose(axes.images[0].get_array(), cdist(LINES[rows], LINES[rows]))


def test_a_scaling_puts_each_name_at_its_coordinates(drawn):
    (axes,), table = drawn("distmat lines.csv --mds 2")
    points = table.set_index("id")
    np.testing.assert_allclose(axes.collections[0].get_offsets(), points, atol=1e-6)
    assert axes.texts
    for text in axes.texts:
        np.testing.assert_allclose(text.xy, points.loc[text.get_text()], atol=1e-6)


def test_an_order_colours_each_curve_as_its_leaf_of_the_dendrogram(drawn):
    (tree, _, curves, _), table = drawn("reorder lines.csv")
    places = dict(zip(names(tree.get_xticklabels()), tree.get_xticks(), strict=True))
    assert places == dict(zip(table["id"], table["order"], strict=True))
    colours = {tuple(line.get_ydata()): tuple(line.get_color()) for line in curves.lines}
    assert [colours[tuple(curve)] for curve in LINES] == list(
        map(tuple, tree.collections[1].get_facecolors())
    )
