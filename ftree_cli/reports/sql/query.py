"""What the queries of all models share: the rows with their ids, and the columns of the long layout."""

from collections.abc import Iterable, Mapping

from ftree_cli.data import Predictor, Schema
from ftree_cli.errors import FtreeError
from ftree_cli.reports.sql.inputs import TABLE, cell, value_of
from ftree_cli.reports.sql.syntax import Value, name, select, subquery
from ftree_cli.wording import quoted

POINT_HEADERS = ("point", "response", "t")


class Query:
    """Nested subqueries over the table. Each passes the rows' ids on, and for a long layout their order."""

    def __init__(self, schema: Schema, used: Iterable[int]) -> None:
        columns = [schema.columns[index] for index in sorted(set(used))]
        if curves := [column.curve for column in columns if column.curve]:
            raise FtreeError(
                f"SQL cannot work out the columns that stand for the curve {quoted(curves[0].name)}."
            )
        columns += [Predictor(schema.roles.exposure)] if schema.roles.exposure else []
        self.is_long = [grid.kind for grid in schema.grids.values()] not in (["scalar"], ["class"])
        taken = {column.name.casefold() for column in columns}
        self._id, self._row = (_unused(alias, taken) for alias in ("id", "row"))
        number = "ROW_NUMBER() OVER ()"
        self._keys = {self._id: cell(schema.id_column) if schema.id_column else number}
        self._keys |= {self._row: number} if self.is_long else {}
        self._source = TABLE
        self.add("inputs", {column.name: value_of(column) for column in columns})

    def add(self, alias: str, columns: Mapping[str, str]) -> None:
        self._source = subquery(select({**self._keys, **columns}, self._source), alias)
        self._keys = {key: name(key) for key in self._keys}

    def finish(self, columns: Mapping[str, str]) -> str:
        return select({"id": name(self._id), **columns}, self._source) + ";\n"

    def finish_long(self, mean: str, join: str) -> str:
        """`join` brings in a row for each point, with POINT_HEADERS."""
        columns = {"id": name(self._id), "response": name("response"), "t": name("t"), "mean": mean}
        return f"{select(columns, self._source)}\n{join}\nORDER BY {name(self._row)}, {name('point')};\n"


def point_labels(schema: Schema) -> list[list[Value]]:
    """Under POINT_HEADERS. A column has one type, so beside dates or labels a number is text."""
    points = [
        (response, float("nan") if grid.kind == "scalar" else t)
        for response, grid in schema.grids.items()
        for t in grid.column().tolist()
    ]
    has_text = any(isinstance(t, str) for _, t in points)
    return [
        [place, response, str(t) if has_text and t == t else t] for place, (response, t) in enumerate(points)
    ]


def _unused(alias: str, taken: set[str]) -> str:
    return _unused(alias + "_", taken) if alias in taken else alias
