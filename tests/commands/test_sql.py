"""`show --format sql` gives what `predict` does, in SQLite and in DuckDB."""

import contextlib
import gzip
import sqlite3
from types import SimpleNamespace

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from ftree_cli.data import Predictor
from ftree_cli.datasets.predictors import encode_levels
from ftree_cli.reports.sql.inputs import value_of
from ftree_cli.reports.sql.syntax import literal, total

ROWS = 600
QUOTED = 'depth "m"; --'
LEVELS = np.array(["it's", "Süd", 'a,"b"\nc', "Na"])


def predictors(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "well": [f"w{row}" for row in range(ROWS)],
            QUOTED: rng.normal(size=ROWS).round(1),
            "zone": rng.choice(LEVELS, ROWS),
            "grade": rng.choice(["low", "mid", "high"], ROWS),
            "spud": (np.datetime64("1899-06-01") + rng.integers(60_000, size=ROWS)).astype(str),
            "sour": rng.choice(["no", "yes"], ROWS),
            "pad": rng.integers(1, 4, ROWS),
            "row": rng.integers(0, 2, ROWS),
        }
    )
    signal = (
        2 * frame[QUOTED]
        + 3 * frame["zone"].isin(LEVELS[::2]) * (frame["grade"] != "low")
        + 2 * (frame["zone"] == "Na")
        + frame["spud"].str[:4].astype(int) / 30
        + 2 * ((frame["sour"] == "yes") & (frame["pad"] != 2))
        + 2 * frame["row"]
    ).to_numpy()
    is_empty = rng.random(frame.shape) < [0, 0.1, 0.1, 0.1, 0.05, 0, 0.1, 0]
    return frame.mask(is_empty), signal - signal.mean() + 3 * is_empty[:, 1] + rng.normal(0, 0.3, ROWS)


def results(query, path):
    """From typed columns, from columns that are all text, and from DuckDB's own reading of the file."""
    typed = pd.read_csv(path, keep_default_na=False, na_values=[""])
    for frame in (typed, pd.read_csv(path, dtype=str, keep_default_na=False)):
        with contextlib.closing(sqlite3.connect(":memory:")) as database:
            frame.to_sql("data", database, index=False)
            yield pd.read_sql(query, database)
    with duckdb.connect() as database:
        database.execute("CREATE TABLE data AS SELECT * FROM read_csv(?, escape = '\"')", [str(path)])
        yield database.execute(query).df()


@pytest.mark.parametrize(
    ("command", "outcome", "options"),
    [
        ("rules", "number", "--max-terms 100 --select lasso"),
        ("rules", "amount", ""),
        ("rules", "amount", "--family tweedie --exposure years"),
        ("rules", "years", "--event two"),
        ("rules", "two", ""),
        ("rules", "three", "--max-terms 8"),
        ("rules", "curve", "--max-terms 8"),
        ("rules", "constant", ""),
        ("fit", "number", "--cp 0 --min-bucket 1 --min-split 2"),
        ("fit", "three", ""),
        ("fit", "curve", ""),
        ("fit", "number", "--target amount"),
        ("fit", "constant", ""),
    ],
)
def test_the_query_predicts_what_the_model_does(sh, command, outcome, options):
    (frame, y), (new, _) = predictors(0), predictors(1)
    classes = np.array(["o'clock", "b", "c"])[np.digitize(y, [-2, 2])]
    outcomes = {"number": y, "amount": np.maximum(y, 0), "two": y > 0, "three": classes, "constant": 7}
    frame.assign(**outcomes, years=np.exp(-y / 5)).to_csv(sh.folder / "x.csv", index=False)
    curves = np.maximum(np.outer(y + 3, [3, 2, 1]), 0)
    curves[::7, 2] = np.nan
    sh.write_curves("y.csv", curves, t=["2020-01-01", "2020-02-01", "2020-03-01"])
    response = ["y.csv"] if outcome == "curve" else ["--target", outcome]
    roles = ("--keep", ",".join(frame.columns[1:]), "--ordered", "grade=low,mid,high", "--categorical", "pad")
    sh.ok(command, "x.csv", *response, *options.split(), *roles, "--id", "well", "-o", "m.json")

    new.loc[:4, "zone"] = ["unseen", "IT'S", " Süd ", "NA", "n/a"]
    new.assign(years=np.linspace(0, 2, ROWS)).to_csv(sh.folder / "new.csv", index=False)
    layout = ["--layout", "long"] * (outcome == "curve")
    expected = sh.table("predict", "m.json", "new.csv", *layout)
    query = sh.ok("show", "m.json", "--format", "sql").stdout
    assert query.startswith("SELECT")
    for found in results(query, sh.folder / "new.csv"):
        assert list(found) == list(expected)
        for name, column in expected.items():
            if column.dtype.kind in "if":
                np.testing.assert_allclose(found[name].astype(float), column, rtol=1e-9, atol=1e-9)
            else:
                assert found[name].str.lower().tolist() == column.astype(str).str.lower().tolist()


def test_a_missing_column_is_an_error_and_rows_without_ids_are_numbered(sh):
    pd.DataFrame({"a": np.arange(60) % 6, "y": np.arange(60) % 6 > 2}).to_csv(
        sh.folder / "x.csv", index=False
    )
    sh.fit("x.csv", "--target", "y")
    sh.ok("show", "model.json", "-o", "m.sql")
    query = (sh.folder / "m.sql").read_text()
    sh.ok("show", "model.json", "-o", "m.sql.gz")
    assert gzip.decompress((sh.folder / "m.sql.gz").read_bytes()).decode() == query
    assert next(results(query, sh.folder / "x.csv"))["id"].tolist() == list(range(1, 61))
    sh.write("other.csv", b=[1])
    with pytest.raises(pd.errors.DatabaseError, match="no such column"):
        next(results(query, sh.folder / "other.csv"))
    sh.fit("x.csv", "--target", "y", "--type", "bagging", "--trees", 5)
    assert "single trees" in sh.refused("show", "model.json", "--format", "sql", status=2)


def test_a_long_sum_of_literals_is_exact_in_both():
    values = (np.random.default_rng(0).normal(size=2000) * 10.0 ** (np.arange(2000) % 9 - 6)).tolist()
    for connect in (sqlite3.connect, duckdb.connect):
        with contextlib.closing(connect(":memory:")) as database:
            (found,) = database.execute("SELECT " + total(list(map(literal, values)))).fetchone()
        assert found == pytest.approx(sum(values), rel=1e-12)


def test_a_slope_on_time_is_clipped_within_a_day(sh):
    hours = np.random.default_rng(0).integers(72, size=300)
    times = (np.datetime64("2020-01-01T00:00:00") + hours.astype("m8[h]")).astype(str)
    sh.write("x.csv", when=times, y=np.clip(hours, 20, 52))
    assert ":00:00" in sh.ok("rules", "x.csv", "--target", "y", "--max-terms", 1, "-o", "m.json").stdout
    expected = sh.table("predict", "m.json", "x.csv")["prediction"]
    for found in results(sh.ok("show", "m.json", "--format", "sql").stdout, sh.folder / "x.csv"):
        np.testing.assert_allclose(found["prediction"], expected, rtol=1e-8)


def test_classes_keep_their_probabilities_far_outside_the_data(sh):
    x = np.linspace(0, 3, 150)
    sh.write("x.csv", x=x, y=np.array(list("abc"))[np.digitize(x, [1, 2])])
    sh.ok("rules", "x.csv", "--target", "y", "--terms", "linear", "--winsorize", 0, "-o", "m.json")
    sh.write("new.csv", x=[-1e6, 1e6])
    for found in results(sh.ok("show", "m.json", "--format", "sql").stdout, sh.folder / "new.csv"):
        assert found.iloc[:, 1:].to_numpy().tolist() == [["a", 1, 0, 0], ["c", 0, 0, 1]]


def test_levels_are_known_after_a_database_takes_them_for_booleans_or_numbers(sh):
    levels = {
        "sex": ["F", "M"],
        "smokes": ["yes", "no", "unknown"],
        "site": ["01", "02"],
        "dose": ["2.50", "x"],
    }
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice(own, 200) for name, own in levels.items()})
    first = {name: own[:1] for name, own in levels.items()}
    sh.write("x.csv", **frame, y=frame.isin(first) @ np.array([1, 2, 4, 8]))
    sh.write("new.csv", **first)
    sh.fit("x.csv", "--target", "y", "--categorical", "site,dose", "--cp", 0, "--min-bucket", 1)
    query = sh.ok("show", "model.json", "--format", "sql").stdout
    assert all(f"THEN '{own[0]}'" in query for own in levels.values())
    for found in results(query, sh.folder / "new.csv"):
        assert found["prediction"].tolist() == [15]


def test_a_level_with_other_word_gaps_gets_its_own_prediction(sh):
    sh.write("x.csv", bench=["Upper Bench", "Lower Bench", "Lower Bench"] * 20, y=[5, 1, 1] * 20)
    sh.write("new.csv", bench=["upper_bench", "UPPER.  bench", "upperbench", "lower_bench"])
    sh.fit("x.csv", "--target", "y")
    assert sh.table("predict", "model.json", "new.csv")["prediction"].tolist() == [5, 5, 1, 1]
    for found in results(sh.ok("show", "model.json", "--format", "sql").stdout, sh.folder / "new.csv"):
        assert found["prediction"].tolist() == [5, 5, 1, 1]


@pytest.mark.parametrize(
    "levels",
    [
        ("Upper Bench", "Süd_Ost", "a\nb", "n a", "_"),
        ("Upper Bench", "upper_bench", "a b"),
        ("2_0", "3", "4.0"),
        ("false", "true"),
    ],
)
def test_the_query_and_the_reader_find_the_same_levels(levels):
    texts = [*levels, "upper__ . _bench.", "UPPER\tBENCH", "upper\xa0bench", "_upper bench", "upper-bench"]
    texts += ["süd ost", "Süd.OST", "A\nB", "a_b", "N.A.", "N_A", ".", "", "__", "Yes_", "TRUE"]
    texts += ["2.0", "2 0", "3.0", "3_0", "3.", "4", "4 0"]
    codes, _ = encode_levels(SimpleNamespace(levels=(pa.array(texts), np.arange(len(texts)))), levels)
    expected = [None if np.isnan(code) else levels[int(code)] for code in codes]
    query = f"SELECT {value_of(Predictor('zone', 'category', levels))} FROM data"
    for connect in (sqlite3.connect, duckdb.connect):
        with contextlib.closing(connect(":memory:")) as database:
            database.execute("CREATE TABLE data (zone TEXT)")
            database.executemany("INSERT INTO data VALUES (?)", [(text,) for text in texts])
            assert [level for (level,) in database.execute(query).fetchall()] == expected
