"""Tables on a terminal."""

import io

import numpy as np
import pytest

from ftree_cli.tables.terminal import print_table
from ftree_cli.tables.writer import to_batch


@pytest.fixture
def shown(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")

    def shown(columns):
        text = io.StringIO()
        print_table([to_batch(columns)], text)
        assert max(map(len, text.getvalue().splitlines())) <= 60
        return text.getvalue()

    return shown


def test_long_text_wraps_and_is_never_cut(shown):
    rule = " & ".join(f"{letter * 70} > {letter}" for letter in "abc")
    text = shown({"weight": np.array([1234567.8]), "term": [rule]})
    assert "1234568" + rule.replace(" ", "") in "".join(text.split())


def test_names_are_neither_markup_nor_escapes(shown):
    text = shown({"[bold]x[/bold]": ["[red]a :smile:", "\x1b[2Jb"]})
    assert all(word in text for word in ["[bold]x[/bold]", "[red]a :smile:", r"\x1b[2Jb"])


def test_columns_that_do_not_fit_continue_below(shown, caplog):
    text = shown({"id": ["w0"], **{f"probability_{index}": np.array([0.5]) for index in range(10)}})
    assert text.count("0.5") == 10 and text.count("w0") > 1 and not caplog.text


def test_a_matrix_shows_its_corner_and_says_so(shown, caplog):
    assert "w0" in shown({f"w{index}": np.zeros(1001) for index in range(100)})
    assert "first 1,000 rows" in caplog.text and "of 100 columns" in caplog.text
