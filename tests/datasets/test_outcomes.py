"""Known outcomes are put on the model's grids, under its names."""

import numpy as np
import pytest

from ftree_cli.datasets.loading import read_dataset, read_outcomes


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
