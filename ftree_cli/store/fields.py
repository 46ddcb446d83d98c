"""Between the model file's JSON values and typed records.

A codec declares its fields as a `msgspec.Struct` or a dataclass, and `read` checks their types and ranges.
What is left to `require` is that fields fit each other. `load_model` reports either failure as damage.
"""

import dataclasses
from typing import Annotated, Any

import msgspec
import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.store.arrays import PackedArray, pack

Fields = dict[str, Any]

type NotEmpty[Item] = Annotated[list[Item], msgspec.Meta(min_length=1)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
Index = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


def read[Record](kind: type[Record], fields: Any) -> Record:
    """Fields that `kind` does not name are ignored. Those annotated `Floats` or `Ints` are packed arrays."""
    return msgspec.convert(fields, kind, dec_hook=_array_from)


def record_fields(value: Any) -> Any:
    """What `read` takes back, for a dataclass of arrays, numbers and other such dataclasses."""
    if dataclasses.is_dataclass(value):
        return {field.name: record_fields(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return pack(value) if isinstance(value, np.ndarray) else value


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def distinct(names: list[str], what: str) -> tuple[str, ...]:
    require(len(set(names)) == len(names), f"{what} must be distinct")
    return tuple(names)


def _array_from(kind: Any, fields: Any) -> Floats | Ints:
    array = msgspec.convert(fields, PackedArray).array()
    if kind.__args__[-1] == np.dtype[np.float64]:
        return array
    require(((array >= 0) & (array < 2**31)).all(), "an index is out of range")
    return array.astype(np.int64)
