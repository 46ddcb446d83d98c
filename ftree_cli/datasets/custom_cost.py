"""Load the user's cost function from their Python file."""

import runpy

from ftree_cli.errors import FtreeError
from ftree_cli.trees.custom import CostFunction


def load_cost_function(path: str, name: str) -> CostFunction:
    try:
        function = runpy.run_path(path).get(name)
    except Exception as error:
        raise FtreeError(f"{path} could not be run: {type(error).__name__}: {error}") from error
    if not callable(function):
        raise FtreeError(f"{path} has no function {name}. Give the cost as FILE.py:FUNCTION.")
    return function
