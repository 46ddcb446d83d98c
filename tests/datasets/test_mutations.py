"""Damaged tables end in a sound result or a clear error, never in a crash. Sound ones are still read."""

import contextlib
import io
import random

import numpy as np
import pandas as pd
import pytest

from ftree_cli.datasets.loading import read_curve_sets, read_dataset, read_new_rows, read_outcomes
from ftree_cli.datasets.matrices import read_distances
from ftree_cli.errors import FtreeError

pytestmark = pytest.mark.filterwarnings("error")

TABLES = {
    "x": "id,depth,zone,spud,y\n"
    + "".join(f"w{row},{row}.5,{'ab'[row % 2]},2020-01-1{row},{row * row}\n" for row in range(5)),
    "y": "t,w0,w1,w2,w3,w4\n" + "".join(f"{t},1.5,2,,4,{t}e3\n" for t in range(4)),
    "rows": "id,0,1,2.5\n" + "".join(f"w{row},1.5,{row},3\n" for row in range(5)),
    "long": "well,date,rate\n" + "".join(f"w{row % 3},2020-0{row + 1}-01,{row}.5\n" for row in range(9)),
    "visits": "well,zone,date,rate\n"
    + "".join(f"w{row % 3},{'aba'[row % 3]},2020-0{row + 1}-01,{row}.5\n" for row in range(9)),
    "spectra": "sample,fat,1,2,3\n" + "".join(f"w{row},{row}.5,1,{row},3\n" for row in range(5)),
    "series": "time,kw\n" + "".join(f"2020-01-0{1 + row // 3} 0{row % 3}:00,{row}.5\n" for row in range(9)),
    "distances": "id,w0,w1,w2\nw0,0,1,2\nw1,1,0,3\nw2,2,3,0\n",
}
TOKENS = [
    *",;\t|\n\r\"' .-+e%=é\0\ufeff",
    *[
        "",
        "NA",
        "nan",
        "inf",
        "1e999",
        "1e308",
        "-1e308",
        "1e-320",
        "9" * 25,
        '"1,234"',
        "true",
        "Total",
        "id",
        "t",
    ],
    *[
        "w0",
        "01/02/2020",
        "31/12/9999",
        "1000-01-01",
        "2020-01-01T25:00",
        "2020-01-01 00:00:00.000001",
        "5 m",
    ],
]


def mutate(text, rng):
    rows = [line.split(",") for line in text.splitlines()] or [[""]]
    row = rng.choice(rows)
    column, place, token = rng.randrange(len(row)), rng.randrange(len(text) + 1), rng.choice(TOKENS)
    match rng.randrange(10):
        case 0:
            return text[:place]
        case 1:
            return text[:place] + token + text[place + rng.randrange(3) :]
        case 2:
            return text.replace(rng.choice(",.\nw0"), token)
        case 3:
            rows.insert(rng.randrange(len(rows) + 1), rng.choice([row, [token], [token] * len(row)]))
        case 4:
            rows.remove(row)
        case 5:
            rows = [each[:column] + each[column + 1 :] for each in rows]
        case 6:
            rows[1:] = [[*each[:column], token, *each[column + 1 :]] for each in rows[1:]]
        case 7:
            rows = list(zip(*rows, strict=False))
        case _:
            row[column] = token
    return "".join(",".join(each) + "\n" for each in rows)


def check_curves(ids, responses):
    assert len(set(ids)) == len(ids) > 0 and all(ids)
    for response in responses:
        assert response.values.shape == (len(ids), len(response.grid))
        assert (np.diff(response.grid.points) > 0).all()
        assert np.nanmax(np.abs(response.values)) <= 1e150


def check_rows(predictors):
    assert predictors.values.shape == (len(predictors.ids), len(predictors.columns))
    assert not np.isinf(predictors.values).any()
    for column, values in zip(predictors.columns, predictors.values.T, strict=True):
        assert not column.levels or set(values[~np.isnan(values)]) <= set(range(len(column.levels)))


def check_dataset(data):
    check_rows(data.predictors)
    check_curves(data.predictors.ids, data.responses)


def check_distances(ids, matrix):
    assert matrix.shape == (len(ids), len(ids)) and (matrix == matrix.T).all() and matrix.min() == 0


def roles_that_read(path, schema):
    """Each table of TABLES has a role of its name."""
    long, accepted = "well,date,rate", set()
    for role, attempt in [
        ("x", lambda: check_dataset(read_dataset(path, ["y.csv"]))),
        ("targets", lambda: check_dataset(read_dataset(path, [], target=["y"]))),
        ("y", lambda: check_dataset(read_dataset("x.csv", [path]))),
        ("long", lambda: check_dataset(read_dataset("x.csv", [path], long=long))),
        ("visits", lambda: check_dataset(read_dataset(path, [], long=long))),
        ("spectra", lambda: check_dataset(read_dataset(path, [], curve=["1:3"]))),
        ("series", lambda: check_dataset(read_dataset(path, [], period="day"))),
        ("outcomes", lambda: check_dataset(read_outcomes("x.csv", [path], schema))),
        ("new rows", lambda: check_rows(read_new_rows(path, schema))),
        ("rows", lambda: check_curves(*read_curve_sets([path]))),
        ("calendar", lambda: check_curves(*read_curve_sets([path], long=long, calendar=True))),
        ("distances", lambda: check_distances(*read_distances(path))),
    ]:
        with contextlib.suppress(FtreeError):
            attempt()
            accepted.add(role)
    return accepted


@pytest.fixture
def schema(save):
    return read_dataset(save("x.csv", TABLES["x"]), [save("y.csv", TABLES["y"])]).schema


@pytest.mark.parametrize("name", TABLES)
def test_mutated_text(save, schema, name):
    rng, accepted = random.Random(name), []
    assert name in roles_that_read(save("sound.csv", TABLES[name]), schema)
    for _ in range(40):
        text = TABLES[name]
        for _ in range(rng.randint(1, 3)):
            text = mutate(text, rng)
        print(repr(text))
        accepted.append(name in roles_that_read(save("mutant.csv", text), schema))
    assert 0 < sum(accepted) < len(accepted)


@pytest.mark.parametrize("name", ["x", "y"])
def test_mutated_parquet(save, schema, name):
    rng = random.Random(name)
    content = pd.read_csv(io.StringIO(TABLES[name]), index_col=0).to_parquet()
    accepted = []
    for _ in range(20):
        mutant = bytearray(content)
        mutant[rng.randrange(len(mutant))] = rng.randrange(256)
        accepted.append(name in roles_that_read(save("mutant.parquet", mutant), schema))
    assert 0 < sum(accepted) < len(accepted)


def test_one_damaged_number_changes_no_other(save, schema):
    clean = read_dataset("x.csv", ["y.csv"])
    others = np.array(clean.predictors.ids) != "w3"
    accepted = set()
    for token in sorted(set(TOKENS) - {"\n", "\r"}):
        with contextlib.suppress(FtreeError):
            data = read_dataset(save("mutant.csv", TABLES["x"].replace("3.5", token)), ["y.csv"])
            assert data.predictors.columns == clean.predictors.columns, token
            np.testing.assert_array_equal(data.predictors.values[others], clean.predictors.values[others])
            accepted.add(token)
    assert accepted >= {"", "NA", "1e-320"} and accepted.isdisjoint({"inf", "true", "5 m"})
