"""Known outcomes are put on the model's grids, under its names."""

import numpy as np
import pytest

from ftree_cli.datasets.loading import read_dataset, read_outcomes
from ftree_cli.models.rule_families import with_family


@pytest.fixture
def schema(save):
    save("x.csv", "id,x\na,1\nb,2\n")
    curves = "t,a,b\n0.1,1,2\n0.2,3,4\n0.3,5,6\n"
    return read_dataset("x.csv", [save("oil.csv", curves), save("gas.csv", curves)]).schema


def test_points_are_matched_by_t(save, schema, caplog):
    save("gas_2025.csv", "t,b,a\n0.30000000000000004,8,7\n0.1,2,1\n0.4,0,0\n")
    (gas,) = read_outcomes("x.csv", ["gas_2025.csv"], schema).responses
    assert gas.name == "gas" and "'0.4'" in caplog.text
    np.testing.assert_array_equal(gas.values, [[1, np.nan, 7], [2, np.nan, 8]])


def test_files_are_matched_by_name_before_order(save, schema, refusal):
    first, second = save("first.csv", "t,a,b\n0.1,1,1\n"), save("GAS.csv", "t,a,b\n0.1,2,2\n")
    assert read_outcomes("x.csv", [second, "oil.csv"], schema).outcomes()[0, [0, 3]].tolist() == [1, 2]
    assert read_outcomes("x.csv", [first, second], schema).outcomes()[0, [0, 3]].tolist() == [1, 2]
    assert "Rename" in refusal(read_outcomes, "x.csv", [second, first], schema)
    assert "Rename" in refusal(read_outcomes, "x.csv", [first], schema)


def test_another_grid_or_no_curves_is_refused(save, schema, refusal):
    assert "'0.1'" in refusal(read_outcomes, "x.csv", [save("oil.csv", "t,a,b\n5,1,2\n")], schema)
    assert "'oil'" in refusal(read_outcomes, "x.csv", [], schema)


def test_classes_keep_the_model_s_order(save, refusal, caplog):
    schema = read_dataset(save("x.csv", "x,y\n1,a\n2,b\n3,c\n"), [], target=["y"]).schema
    data = read_outcomes(save("new.csv", "Y,x\nc,1\nz,2\na,3\n"), [], schema)
    assert (list(data.predictors.ids), data.outcomes().tolist()) == (
        ["1", "2", "3"],
        [[0, 0, 1], [0, 0, 0], [1, 0, 0]],
    )
    assert "'z'" in caplog.text and "wrong" in caplog.text
    assert "no column 'y'" in refusal(read_outcomes, save("new.csv", "x\n1\n"), [], schema)


def test_files_match_responses_whatever_their_word_gaps(save):
    save("x.csv", "id,x\na,1\nb,2\n")
    oil, gas = "t,a,b\n1,1,2\n", "t,a,b\n1,8,9\n"
    schema = read_dataset("x.csv", [save("oil_rate.csv", oil), save("gas_rate.csv", gas)]).schema
    data = read_outcomes("x.csv", [save("Gas Rate.csv", gas), save("Oil Rate.csv", oil)], schema)
    assert data.outcomes().tolist() == [[1, 8], [2, 9]]


@pytest.mark.parametrize("cells", [("1", "0"), ("yes", "no"), ("T", "F"), ("TRUE", "FALSE")])
@pytest.mark.parametrize(("positive", "expected"), [("True", [0, 1]), ("False", [1, 0])])
def test_booleans_are_read_in_any_spelling_whichever_is_positive(save, cells, positive, expected):
    data = read_dataset(save("x.csv", "x,y\n" + "1,true\n2,false\n" * 10), [], target=["y"])
    schema = with_family(data, None, positive)[0].schema
    later = read_outcomes(save("new.csv", "x,y\n1,{}\n2,{}\n".format(*cells)), [], schema)
    assert later.outcomes().tolist() == [expected, expected[::-1]]


@pytest.mark.parametrize(
    ("classes", "positive", "expected"),
    [
        (("dry_hole", "producer"), "Dry Hole", "dry_hole"),
        (("0", "1"), "0.0", "0"),
        (("AA", "Aa"), "AA", "AA"),
    ],
)
def test_the_positive_class_is_found_like_any_name(save, classes, positive, expected):
    data = read_dataset(save("x.csv", "x,y\n" + "1,{}\n2,{}\n".format(*classes) * 10), [], target=["y"])
    assert with_family(data, "binomial", positive)[0].responses[0].grid.labels[1] == expected
