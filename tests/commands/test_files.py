"""Every command that reads tables takes the same options for them."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

from ftree_cli.commands.app import build_app
from ftree_cli.commands.files import Files


def test_all_commands_that_read_tables_offer_the_file_options():
    wanted = {field.name for field in dataclasses.fields(Files)} | {"long", "curve", "period"}
    commands = get_command(build_app()).commands
    lacking = {name for name in commands if wanted - {each.name for each in commands[name].params}}
    assert lacking == {"show", "compile"}


@pytest.mark.parametrize("layout", [("--long", "patient,week,score"), ("--curve", "0:4")])
def test_a_model_of_one_table_serves_the_next_such_table(sh, layout):
    for name, count in {"first.csv": 40, "next.csv": 4}.items():
        frame = pd.DataFrame(
            {"patient": [f"{name[0]}{row}" for row in range(count)], "arm": ["é", "B"] * (count // 2)}
        )
        frame[["0", "2", "4"]] = np.outer(np.arange(count) % 2 + 1, [1.5, 2, 3])
        if layout[0] == "--long":
            frame = frame.melt(["patient", "arm"], var_name="week", value_name="score")
        frame.to_csv(sh.folder / name, sep=":", index=False, encoding="cp1252")
    written = ("--delimiter", ":", "--encoding", "cp1252")
    sh.fit("first.csv", *layout, *written)
    assert sh.curves("predict", "model.json", "next.csv", *written).tolist() == [[1.5, 2, 3], [3, 4, 6]] * 2
    scores = sh.table("score", "model.json", "next.csv", "--by", "arm", *written)
    assert scores.query("metric == 'rmse'")["value"].tolist() == [0, 0]
    sh.ok("rules", "first.csv", *layout, *written, "-o", "rules.json")
    assert sh.table("importance", "rules.json", "next.csv", *written)["predictor"].tolist() == ["arm"]
