"""Arrays between NumPy and Arrow, by their buffers. Arrow's own conversions would import pandas."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from ftree_cli.data import Bools, Floats, Ints

TEXT = pa.large_string()

type Texts = pa.LargeStringArray


class TextBuffers(NamedTuple):
    """Text i is the UTF-8 bytes `content[offsets[i]:offsets[i + 1]]`."""

    offsets: Ints
    content: NDArray[np.uint8]


class Levels(NamedTuple):
    """A dictionary encoding: cell i any_contains `texts[codes[i]]`."""

    texts: Texts  # distinct, in order of first appearance
    codes: Ints


@contextlib.contextmanager
def releasing_arrow_memory() -> Iterator[None]:
    """Return Arrow's freed memory to the system afterwards, so that it does not add to a fit's peak."""
    yield
    pa.default_memory_pool().release_unused()


def pack_texts(offsets: Ints, content: Any) -> Texts:
    """The texts that lie between successive offsets of some UTF-8 bytes."""
    buffers = [None, pa.py_buffer(offsets.astype(np.int64, copy=False)), pa.py_buffer(content)]
    return pa.Array.from_buffers(TEXT, len(offsets) - 1, buffers)


def unpack_texts(texts: Texts) -> TextBuffers:
    """The offsets and the bytes of an array of texts, without copying."""
    _, offsets, content = texts.buffers()
    bounds = np.frombuffer(offsets, np.int64)[texts.offset : texts.offset + len(texts) + 1]
    return TextBuffers(bounds, np.frombuffer(content or b"", np.uint8)[: bounds[-1]])


def to_texts(strings: Sequence[str]) -> Texts:
    content = "".join(strings).encode(errors="replace")
    pieces = strings if content.isascii() else [string.encode(errors="replace") for string in strings]
    return pack_texts(np.r_[0, np.fromiter(map(len, pieces), np.int64, len(pieces)).cumsum()], content)


def text_scalar(string: str) -> pa.Scalar:
    return to_texts([string])[0]


def join_texts(parts: Sequence[Texts | pa.Scalar], separator: str = "") -> Texts:
    """Join the parts element by element. A null counts as empty."""
    return pc.binary_join_element_wise(*parts, text_scalar(separator), null_handling="replace")


def is_filled(texts: Texts) -> Bools:
    offsets, _ = unpack_texts(texts)
    return offsets[1:] > offsets[:-1]


def any_contains(texts: Texts, character: str) -> bool:
    """Whether an ASCII character occurs in any of the texts."""
    offsets, content = unpack_texts(texts)
    return bool((content[offsets[0] :] == ord(character)).any())


def matches(texts: Texts, pattern: str) -> Bools:
    """Which texts match a regular expression from end to end."""
    return to_numpy(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def to_arrow(values: NDArray[Any]) -> pa.Array:
    """An Arrow array of NumPy numbers or booleans."""
    content = np.packbits(values, bitorder="little") if values.dtype == bool else np.ascontiguousarray(values)
    return pa.Array.from_buffers(
        pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(content)]
    )


def keep_only(array: pa.Array, kept: Bools) -> pa.Array:
    """The same array with nulls where it is not `kept`, without copying its values."""
    if kept.all():
        return array
    bits = np.packbits(np.r_[np.zeros(array.offset, bool), kept], bitorder="little")
    buffers = [pa.py_buffer(bits), *array.buffers()[1:]]
    return pa.Array.from_buffers(array.type, len(array), buffers, offset=array.offset)


def to_numpy(array: pa.Array) -> NDArray[Any]:
    """A read-only view of numbers or booleans that have no nulls."""
    if pa.types.is_boolean(array.type):
        return to_numpy(array.cast(pa.uint8())).view(bool)
    return np.from_dlpack(array)


def to_floats(array: pa.Array) -> Floats:
    """Numbers of any type, with NaN for null."""
    floats = array.cast(pa.float64(), safe=False)
    return to_numpy(pc.coalesce(floats, to_arrow(np.array([np.nan]))[0]) if floats.null_count else floats)


def take(array: pa.Array, positions: Ints) -> pa.Array:
    return array.take(to_arrow(positions))


def to_levels(texts: Texts) -> Levels:
    encoded = texts.dictionary_encode()
    return Levels(encoded.dictionary, to_numpy(encoded.indices))
