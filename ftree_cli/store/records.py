"""Dataclasses of arrays and numbers, as fields of the model file."""

import dataclasses
from typing import Any, TypeVar, get_type_hints

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.store.fields import Fields, numbers, pack, require, unpack

Record = TypeVar("Record")


def record_fields(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {field.name: record_fields(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return pack(value) if isinstance(value, np.ndarray) else value


def record_from(kind: type[Record], fields: Fields) -> Record:
    """A dataclass of arrays, numbers and other such dataclasses, read by its annotations."""

    def read(name: str, hint: Any) -> Any:
        if hint in (Floats, Ints):
            array = unpack(fields[name], tuple(fields[name]["shape"]))
            return array if hint == Floats else _whole(array)
        if hint is bool:
            return bool(fields[name])
        return numbers([fields[name]], name).item() if hint is float else record_from(hint, fields[name])

    return kind(**{name: read(name, hint) for name, hint in get_type_hints(kind).items()})


def _whole(array: Floats) -> Ints:
    require(((array >= 0) & (array < 2**31)).all(), "an index is out of range")
    return array.astype(np.int64)
