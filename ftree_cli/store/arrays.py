"""Arrays as fields of the model file: their bytes in base64, with nothing lost."""

import math
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
import pybase64

from ftree_cli.data import Floats, Ints
from ftree_cli.threads import blocks

MOST_DECIMALS = 9
MISSING = -(2**31)  # stands for NaN among whole numbers
SAMPLE_SIZE = 500
BLOCK_SIZE = 2**15  # values that stay in the cache while they are converted and checked


class PackedArray(msgspec.Struct):
    dtype: Literal["<f8", "<i4"]
    shape: tuple[Annotated[int, msgspec.Meta(ge=0)], ...]
    data: str
    decimals: Annotated[int, msgspec.Meta(ge=0, le=MOST_DECIMALS)] = 0

    def array(self) -> Floats:
        values = np.frombuffer(pybase64.b64decode_as_bytearray(self.data, validate=True), self.dtype)
        if len(values) != math.prod(self.shape):
            raise ValueError("a packed array has the wrong shape")
        if self.dtype == "<i4":
            values = _from_whole(values, self.decimals)
        elif np.isinf(values).any():
            raise ValueError("a packed array holds an infinity")
        return values.reshape(self.shape)


def pack(array: Floats | Ints) -> dict[str, Any]:
    """Measurements have few digits, so most fit 32-bit whole numbers exactly, in half the space."""
    values = np.ascontiguousarray(array, "<f8").reshape(-1)
    fields: dict[str, Any] = {"dtype": "<f8", "shape": list(array.shape)}
    sample = values[:: len(values) // SAMPLE_SIZE + 1]
    for decimals in range(MOST_DECIMALS + 1):
        if _to_whole(sample, decimals) is not None and (whole := _to_whole(values, decimals)) is not None:
            values, fields = whole, fields | {"dtype": "<i4", "decimals": decimals}
            break
    return fields | {"data": pybase64.b64encode_as_string(values.view(np.uint8).data)}


def _to_whole(values: Floats, decimals: int) -> Any:
    """The values times a power of ten, or None unless that gives every one of them back."""
    whole = np.empty(len(values), "<i4")
    for block in blocks(len(values), BLOCK_SIZE):
        part, is_missing = values[block], np.isnan(values[block])
        with np.errstate(over="ignore", invalid="ignore"):
            whole[block] = np.rint(part * 10.0**decimals)
        whole[block][is_missing] = MISSING
        if not ((_from_whole(whole[block], decimals) == part) | is_missing).all():
            return None
    return whole


def _from_whole(whole: Any, decimals: int) -> Floats:
    values = whole / 10.0**decimals
    values[whole == MISSING] = np.nan
    return values
