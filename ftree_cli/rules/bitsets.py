"""Rules as bitsets: bit b of word w says whether the rule holds for row 64 w + b. Spare bits are zero."""

from typing import Any

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from ftree_cli.data import Bools, Floats, Ints
from ftree_cli.kernels import VECTORISED, kernel
from ftree_cli.trees.nodes import Nodes, goes_left, is_below

Bits = NDArray[np.uint64]

WORD = 64
ONE = np.uint64(1)


def pack(flags: Bools) -> Bits:
    """One bitset per row of `flags`."""
    count = flags.shape[-1]
    packed = np.zeros((*flags.shape[:-1], -(-count // WORD) * 8), np.uint8)
    packed[..., : -(-count // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return packed.view(np.uint64)


def unpack(bits: Bits, count: int) -> NDArray[np.uint8]:
    return np.unpackbits(bits.view(np.uint8), axis=-1, count=count, bitorder="little")


def counts(bits: Bits) -> Ints:
    return np.bitwise_count(bits).sum(axis=-1, dtype=np.int64)


def weighted_counts(bits: Bits, row_weights: Floats | None) -> Floats:
    """The total weight of each rule's rows."""
    return counts(bits).astype(np.float64) if row_weights is None else rule_sums(bits, row_weights[None])[0]


def rule_sums(bits: Bits, values: Floats) -> Floats:
    """The total of each row of `values` over the rows of each rule."""
    sums = np.zeros((len(values), len(bits)))
    _add_sums(bits, values, np.zeros((8, 256)), sums)
    return sums


def _emit_popcount(_: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


_popcount: Any = intrinsic(_emit_popcount)


@kernel()
def mark_left_rows(splits: Nodes, levels: Ints, columns: Floats, bits: Bits) -> None:
    """Set `bits[s]` to the rows that split s sends left."""
    for index in range(len(splits)):
        split = splits[index]
        threshold, missing_left = split["threshold"], split["missing_left"] != 0
        for position in range(bits.shape[1]):
            values = columns[split["predictor"], position * WORD : (position + 1) * WORD]
            word = np.uint64(0)
            if threshold == threshold:
                for bit in range(len(values)):
                    is_left = is_below(values[bit], threshold, missing_left)
                    word |= np.uint64(is_left) << np.uint64(bit)
            else:
                for bit in range(len(values)):
                    word |= np.uint64(goes_left(split, levels, values[bit])) << np.uint64(bit)
            bits[index, position] = word


@kernel()
def count_overlaps(few: Bits, many: Bits, overlaps: Floats) -> None:
    """Set `overlaps[i, j]` to the number of rows in both `few[i]` and `many[j]`."""
    for start in range(0, len(few), 16):  # these stay in the cache while `many` streams past
        for j in range(len(many)):
            for i in range(start, min(start + 16, len(few))):
                total = np.uint64(0)
                for position in range(many.shape[1]):
                    total += _popcount(few[i, position] & many[j, position])
                overlaps[i, j] = total


@kernel()
def _add_sums(bits: Bits, values: Floats, table: Floats, sums: Floats) -> None:
    """Add to `sums[c, r]` the total of `values[c]` over the rows of rule r.

    `table`, of 8 x 256, gets the totals of all subsets of each eight rows, so a word costs eight look-ups.
    """
    for position in range(bits.shape[1]):
        for column in range(len(values)):
            block, totals = values[column, position * WORD : (position + 1) * WORD], sums[column]
            for bit in range(len(block)):
                subsets, known = table[bit // 8], 1 << (bit % 8)
                subsets[0], value, extended = 0.0, block[bit], subsets[known:]
                for subset in range(known):
                    extended[subset] = subsets[subset] + value
            for rule in range(len(bits)):
                word, total = bits[rule, position], 0.0
                for byte in range(8):
                    total += table[byte, (word >> np.uint64(8 * byte)) & np.uint64(255)]
                totals[rule] += total


@kernel(math=VECTORISED)
def add_weights(bits: Bits, weights: Floats, scores: Floats) -> None:
    """Add `weights[c, r]` to `scores[c]` at the rows of rule r."""
    for position in range(bits.shape[1]):
        for column in range(len(weights)):
            block = scores[column, position * WORD : (position + 1) * WORD]
            for rule in range(len(bits)):
                word, weight = bits[rule, position], weights[column, rule]
                for bit in range(len(block)):
                    block[bit] += weight if word & (ONE << np.uint64(bit)) else 0.0
