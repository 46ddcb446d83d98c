"""When two spellings name the same column, id or category."""

import csv
import re
import unicodedata
from collections.abc import Container, Sequence

GAP = re.compile(r"[\s_.]+")


def without_point_zero(text: str) -> str:
    """`2.0` as `2`. pandas adds the `.0` to whole numbers in a column that has empty cells."""
    return text[:-2] if text.endswith(".0") and text[:-2].removeprefix("-").isdigit() else text


def loosely(name: str) -> str:
    """A key that ignores letter case and the kind of word gap: `Top Depth`, `top_depth`, `top.depth`."""
    return GAP.sub(" ", without_point_zero(unicodedata.normalize("NFKC", name)).casefold()).rstrip()


def split_names(text: str) -> list[str]:
    """The names in a comma-separated list. As in CSV, a name that holds a comma is in double quotes."""
    return [name.strip() for row in csv.reader(text.splitlines(), skipinitialspace=True) for name in row]


def join_names(names: Sequence[str]) -> str:
    """The inverse of `split_names`."""
    return ",".join(
        '"' + name.replace('"', '""') + '"' if re.search('[,"]', name) else name for name in names
    )


class Names:
    """A list of names to look others up in."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._by_spelling: dict[str, list[int]] = {}
        for index, name in enumerate(names):
            if name:
                self._by_spelling.setdefault(loosely(name), []).append(index)

    def find(self, name: str, rivals: Container[str] = ()) -> list[int]:
        """The indices of the exact matches of `name`, or else of its loose matches.

        `rivals` are other names that will be looked up. An entry that equals one is no loose match.
        """
        alike = self._by_spelling.get(loosely(name), [])
        exact = [index for index in alike if self._names[index] == name]
        return exact or [index for index in alike if self._names[index] not in rivals]
