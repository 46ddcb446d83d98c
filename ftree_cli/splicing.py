"""Builds a long text from spans of a few others, without a Python object for each span."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import orjson

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import kernel


class Spans(NamedTuple):
    """Positions in the text of a `Splicer`."""

    starts: Ints
    stops: Ints

    def take(self, places: Ints | int) -> "Spans":
        return Spans(self.starts[places], self.stops[places])


class Splicer:
    """Collects the texts that spans are cut from."""

    def __init__(self) -> None:
        self._text = bytearray()

    def add_texts(self, texts: Sequence[bytes]) -> Spans:
        bounds = np.cumsum([len(self._text), *map(len, texts)])
        self._text += b"".join(texts)
        return Spans(bounds[:-1], bounds[1:])

    def add_numbers(self, numbers: Floats | Ints) -> Spans:
        """As JSON spells them, with commas between."""
        text = orjson.dumps(np.ascontiguousarray(numbers), option=orjson.OPT_SERIALIZE_NUMPY)
        commas = np.flatnonzero(np.frombuffer(text, np.uint8) == ord(","))
        marks = np.concatenate([[0], commas, [len(text) - 1]]) + len(self._text)
        self._text += text
        return Spans(marks[:-1] + 1, marks[1:])

    def joined(self, spans: Spans) -> bytes:
        starts, stops = spans.starts.ravel(), spans.stops.ravel()
        joined = np.empty(int((stops - starts).sum()), np.uint8)
        _copy(np.frombuffer(self._text, np.uint8), starts, stops, joined)
        return joined.tobytes()


@kernel()
def _copy(text: Ints, starts: Ints, stops: Ints, joined: Ints) -> None:
    filled = 0
    for index in range(len(starts)):
        source, target = text[starts[index] : stops[index]], joined[filled:]
        for k in range(len(source)):
            target[k] = source[k]
        filled += len(source)
