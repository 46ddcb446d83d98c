"""The design matrix: a column of ones, the linear terms, and the rules as bitsets."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.rules.bitsets import (
    WORD,
    Bits,
    add_weights,
    count_overlaps,
    rule_sums,
    unpack,
    weighted_counts,
)
from ftree_cli.rules.row_weights import weighted
from ftree_cli.threads import blocks

WORDS_PER_BLOCK = 32
RULES_PER_BLOCK = 16


class Fit(NamedTuple):
    """Weights for some of a design's terms."""

    terms: Ints  # ascending; the first is 0, the intercept
    weights: Floats  # (columns, terms)

    @classmethod
    def constant(cls, scores: Floats) -> Self:
        return cls(np.zeros(1, np.int64), scores[:, None].copy())

    @property
    def size(self) -> int:
        return len(self.terms) - 1

    def including(self, others: Ints) -> Self:
        """The same model, with weights of zero for other terms."""
        terms = np.sort(np.concatenate([self.terms, others]))
        weights = np.zeros((len(self.weights), len(terms)))
        weights[:, terms.searchsorted(self.terms)] = self.weights
        return type(self)(terms, weights)

    def within(self, terms: Ints) -> Self:
        """Without the weights of any other terms."""
        is_kept = np.isin(self.terms, terms, kind="table")
        return type(self)(self.terms[is_kept], self.weights.compress(is_kept, axis=1))

    def pruned(self) -> Self:
        is_used = np.logical_or.reduce(self.weights != 0)
        is_used[0] = True
        return type(self)(self.terms[is_used], self.weights.compress(is_used, axis=1))


@dataclass(frozen=True)
class Design:
    """Terms are numbered through `dense` and then `bits`. Products are weighted means over the rows."""

    dense: Floats  # (1 + linear terms, rows)
    bits: Bits  # (rules, words)
    row_weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.dense) + len(self.bits)

    @property
    def rows(self) -> int:
        return self.dense.shape[1]

    def take(self, terms: Ints) -> Self:
        """The design of some terms, given in ascending order."""
        first_rule = terms.searchsorted(len(self.dense))
        dense, bits = self.dense[terms[:first_rule]], self.bits[terms[first_rule:] - len(self.dense)]
        return type(self)(dense, bits, self.row_weights)

    def scores(self, fit: Fit) -> Floats:
        used = self.take(fit.terms)
        scores = np.dot(fit.weights[:, : len(used.dense)], used.dense)
        add_weights(used.bits, fit.weights[:, len(used.dense) :].copy(), scores)
        return scores

    def products(self, values: Floats) -> Floats:
        """Of each row of `values` with each term."""
        return np.hstack([self.dense_products(values), self.rule_products(values)])

    def squares(self) -> Floats:
        of_dense = weighted(np.square(self.dense), self.row_weights).mean(axis=1)
        return np.concatenate([of_dense, self.supports()])

    def supports(self) -> Floats:
        """The share of the rows' weight that each rule selects."""
        return weighted_counts(self.bits, self.row_weights) / self.rows

    def hessian(self, curvatures: Floats) -> Floats:
        """All products, with each row times its curvature. Float32 is enough to steer Newton's method."""
        curvatures = weighted(curvatures, self.row_weights)
        gram, scale = np.zeros((len(self), len(self))), curvatures.mean()
        roots = np.sqrt(curvatures / scale).astype(np.float32)
        for words in blocks(self.bits.shape[1], WORDS_PER_BLOCK):
            rows = slice(words.start * WORD, words.stop * WORD)
            flags = unpack(np.ascontiguousarray(self.bits[:, words]), len(roots[rows]))
            block = np.concatenate([self.dense[:, rows], flags], dtype=np.float32)
            block *= roots[rows]
            gram += block @ block.T
        return gram * (scale / self.rows)

    def dense_products(self, values: Floats) -> Floats:
        return weighted(values, self.row_weights) @ self.dense.T / self.rows

    def rule_products(self, values: Floats) -> Floats:
        return rule_sums(self.bits, weighted(values, self.row_weights)) / self.rows

    def overlaps(self, rules: Ints) -> Floats:
        """The products of some rules with every rule."""
        overlaps = np.empty((len(rules), len(self.bits)))
        if self.row_weights is None:
            count_overlaps(self.bits[rules], self.bits, overlaps)
            overlaps *= 1 / self.rows
            return overlaps
        for block in blocks(len(rules), RULES_PER_BLOCK):
            overlaps[block] = self.rule_products(
                unpack(self.bits[rules[block]], self.rows).astype(np.float64)
            )
        return overlaps
