"""The report agrees with the commands whose results it shows, and stands alone."""

import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pytest

from ftree_cli.reports.page.markup import number, numbers

MARKUP = "<b>x</b>&--><script>"
FOREST = ("--type", "randomforest", "--trees", 20)
RANDOM = np.random.default_rng(0)
X = RANDOM.random(80)
CURVES = np.outer(1000 + 900 * X + RANDOM.normal(0, 80, 80), 1 / (1 + 0.2 * np.arange(12)))


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.rows, self.text, self.in_cell = set(), [], [], "", False
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]
        self.in_cell = tag in ("td", "th")
        if tag == "tr":
            self.rows.append([])

    def handle_data(self, data):
        self.text += data
        if self.in_cell and data.strip():
            self.rows[-1].append(data)

    def row(self, *start):
        return next(row[len(start) :] for row in self.rows if tuple(row[: len(start)]) == start)


def report(sh, *args):
    sh.ok("report", "model.json", *args, "-o", "page.html")
    return Page(sh.folder / "page.html")


@pytest.mark.parametrize(
    "fit",
    [
        ("fit", "x.csv", "y.csv", "--keep", MARKUP, "--type", "blend", "--trees", 20),
        ("fit", "x.csv", "--target", "size", "--drop", "kind"),
        ("rules", "x.csv", "--target", "kind", "--drop", "size"),
    ],
    ids=["curves", "number", "classes"],
)
def test_every_kind_of_model_has_a_page_that_keeps_text_as_text(sh, fit):
    sh.write("x.csv", **{MARKUP: X}, size=CURVES[:, 0], kind=np.where(X > 0.5, MARKUP, "dry"))
    sh.write_curves("y.csv", CURVES)
    sh.ok(*fit, "-o", "model.json")
    page = report(sh, "x.csv")
    assert not page.tags & {"b", "script", "link"} and f"depend most on {MARKUP}." in page.text
    assert page.row("w49") and "first 50 of 80 rows" in page.text
    if "rules" in fit:
        assert sum(map(float, page.row("total"))) == pytest.approx(80, abs=0.2)
    assert len(page.links) >= 2
    for link in page.links:
        kind, content = link.split(",")
        assert kind == "data:image/svg+xml;base64"
        drawing = ElementTree.fromstring(base64.b64decode(content))
        assert not any(re.search(r"\b(b|script)$", element.tag) for element in drawing.iter())


def test_the_figures_are_those_of_predict_and_score(sh):
    sh.write("x.csv", x=X, zone=["north", "south"] * 40)
    sh.write_curves("y.csv", CURVES)
    sh.write_curves("seen.csv", CURVES[:, :3])
    sh.fit("x.csv", "y.csv", "--drop", "zone", "--step", "month", *FOREST)
    plan, band = ("--history", "seen.csv", "--horizon", 60, "--per", "day"), ("--quantiles", "0.1,0.9")
    page = report(sh, "x.csv", "y.csv", *plan, "--by", "zone")

    predict = ("predict", "model.json", "x.csv", *plan, *band, "--cumulative")
    for name, options in {"w3": (), "south": ("--total", "age", "--by", "zone")}.items():
        found = sh.table(*predict, *options).set_index(["id", "t"]).loc[name]
        end, so_far = found.loc[60], found["mean"][2]
        expected = [end["mean"], end["q0.1"], end["q0.9"], so_far, end["mean"] - so_far]
        assert page.row(name) == list(map(number, expected))
    scores = sh.table("score", "model.json", "x.csv", "y.csv", *band).set_index("metric")["value"]
    mae, _, _, bias, coverage = page.row("y", "the supplied outcomes, some seen in training")
    assert (mae, bias, coverage) == (
        number(scores["mae"]),
        number(scores["bias"]),
        f"{scores['coverage']:.0%}",
    )
    assert "the model was trained on 80 of its 80 rows" in page.text and "On held-out rows," in page.text


def test_the_page_is_private_and_repeatable(sh):
    sh.write("x.csv", x=X, size=CURVES[:, 0])
    sh.fit("x.csv", "--target", "size", *FOREST)
    (sh.folder / "model.json").chmod(0o600)
    report(sh, "--jobs", 2)
    path = sh.folder / "page.html"
    assert path.stat().st_mode & 0o077 == 0
    assert sh.ok("report", "model.json", "--jobs", 1, "-o", "-").stdout == path.read_text("utf-8")
    assert "PREDICTORS" in sh.refused("report", "model.json", "--by", "x", "-o", "p.html", status=2)
    assert ".html" in sh.refused("report", "model.json", "-o", "p.pdf", status=2)


def test_numbers_read_plainly():
    values = [1234567.0, -0.012345, 99.96, 0.0, 2.5e20, np.nan]
    assert list(map(number, values)) == ["1,230,000", "-0.0123", "100", "0", "2.5e+20", "n/a"]
    assert numbers(-38.3516, -38.1263) == ["-38.352", "-38.126"]
