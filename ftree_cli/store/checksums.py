"""A CRC of a document's values. It catches edits and bit rot, and survives any reformatting of the JSON."""

import struct
import zlib
from typing import Any


def value_checksum(value: Any, checksum: int = 0) -> int:
    """Numbers count as their eight bytes, so that no library's spelling of a float matters."""
    if isinstance(value, dict):
        value = [part for key in sorted(value) for part in (key, value[key])]
        return value_checksum(value, zlib.crc32(b"{", checksum))
    if isinstance(value, list | tuple):
        checksum = zlib.crc32(b"[" + struct.pack("<Q", len(value)), checksum)
        if all(isinstance(item, str) for item in value):  # ids come by the million
            checksum = zlib.crc32(struct.pack(f"<{len(value)}Q", *map(len, value)), checksum)
            return zlib.crc32("".join(value).encode(), checksum)
        for item in value:
            checksum = value_checksum(item, checksum)
        return checksum
    if isinstance(value, str):
        return zlib.crc32(value.encode(), zlib.crc32(b'"' + struct.pack("<Q", len(value)), checksum))
    if value is None or isinstance(value, bool):
        return zlib.crc32(repr(value).encode(), checksum)
    return zlib.crc32(b"#" + struct.pack("<d", value + 0.0), checksum)
