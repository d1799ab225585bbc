"""The coordinates that all computing is done in: every column centred and scaled to unit size.

This has nothing to do with ``standardize``, which says what is *penalized*. It is why a column
with a huge mean, or in tiny units, costs no accuracy. Coefficients here are called `theta`, and
`theta[0]` is always the intercept. Every array may have a leading axis of data sets.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iadd
from typing import Any

import numpy as np

from .checks import Array


@dataclass(frozen=True, eq=False)
class Design:
    """The columns ``(x - centre) / scale``, after a column for the intercept.

    A column that can carry no information is all zeros: the first one in a model without an
    intercept, and a constant one in a model with an intercept.
    """

    held: Any
    share: Array  # [..., n], the weights scaled to add to 1
    centre: Array  # [..., p], and so are the rest
    scale: Array
    mean: Array
    sd: Array

    @classmethod
    def of(cls, X: Array, weights: Array, intercept: bool) -> "Design":
        """Centre and scale the columns of ``X[..., n, p]``."""
        share = weights / weights.sum(-1, keepdims=True)
        columns = np.empty((*X.shape[:-2], 1 + X.shape[-1], X.shape[-2]))
        columns[..., 0, :] = intercept
        # Subtracting one of its own values first leaves a constant column exactly zero.
        origin = np.take_along_axis(X, share.argmax(-1)[..., None, None], -2).mT
        Z = np.subtract(X.mT, origin, out=columns[..., 1:, :])
        shift = Z @ share[..., None]
        Z -= shift
        mean = (origin + shift)[..., 0]
        sd = np.sqrt(np.einsum("...jn,...jn,...n->...j", Z, Z, share))
        constant = sd <= 1e-15 * np.abs(mean)  # its values differ by rounding alone
        sd[constant], Z[constant] = 0, 0
        if not intercept:
            Z += mean[..., None]
        size = sd if intercept else np.hypot(sd, mean)
        scale = np.where(size > 0, size, 1.0)
        Z *= 1 / scale[..., None]
        if not share.all():
            columns *= share[..., None, :] > 0
        return cls(columns, share, mean * intercept, scale, mean, sd)

    @cached_property
    def columns(self) -> Array:
        """Z, as ``[..., 1 + p, n]``."""
        return self.held

    def block(self, rows: Array | slice) -> Array:
        """The part of `columns` that belongs to some rows."""
        return self.held[..., rows]

    def some(self, positions: Array) -> Array:
        """A copy of some of `columns`."""
        return self.held[..., positions, :]

    def rows(self, X: Array, intercept: bool) -> Array:
        """New rows in these coordinates."""
        return with_intercept(intercept, (X - self.centre) / self.scale)

    def combine(self, theta: Array) -> Array:
        """Z theta: one value for each row."""
        return (theta[..., None, :] @ self.columns)[..., 0, :]

    def average(self, values: Array) -> Array:
        """The weighted mean of `values` times each column."""
        return self.total(self.share * values)

    def total(self, values: Array) -> Array:
        """The sum of `values` times each column."""
        return (self.columns @ values[..., None])[..., 0]

    def average_outer(self, values: Array | float) -> Array:
        """The weighted mean of ``values * z z'``."""
        return outer_sum(self.columns, self.share * values)

    def hessian(self, curvature: Array | None) -> Array:
        """`average_outer`, or with None `gram`, for a caller that can spare the last few digits."""
        return self.gram if curvature is None else self.average_outer(curvature)

    def kernel(self, weights: Array) -> Array:
        """``Z' diag(weights) Z``, which compares rows as the Gram matrix compares columns."""
        used = np.flatnonzero(weights)

        def part(positions: Array) -> Array:
            Z = self.some(positions)
            Z *= np.sqrt(weights[positions, None])
            return Z.T @ Z

        return reduce(iadd, map(part, np.array_split(used, 2 + len(used) // 1500)))

    @cached_property
    def products(self) -> Array:
        """Each row's z z', flattened: small data's Gram matrices are then one product away."""
        return (self.columns[:, None] * self.columns).reshape(-1, self.columns.shape[1]).T

    @cached_property
    def gram(self) -> Array:
        """The weighted mean of z z'."""
        return self.average_outer(1.0)

    def original(self, theta: Array) -> Array:
        """The intercept and the coefficients, in the data's own units."""
        coef = theta[..., 1:] / self.scale
        intercept = theta[..., :1] - (coef * self.centre).sum(-1, keepdims=True)
        return np.concatenate([intercept, coef], axis=-1)

    def internal(self, parameters: Array) -> Array:
        """The inverse of `original`."""
        coef = parameters[..., 1:]
        level = parameters[..., :1] + (coef * self.centre).sum(-1, keepdims=True)
        return np.concatenate([level, coef * self.scale], axis=-1)

    def to_original(self) -> Array:
        """The matrix that `original` multiplies by."""
        matrix = diagonal_matrix(with_intercept(1, 1 / self.scale))
        matrix[..., 0, 1:] = -self.centre / self.scale
        return matrix

    def to_internal(self) -> Array:
        """The matrix that `internal` multiplies by."""
        matrix = diagonal_matrix(with_intercept(1, self.scale))
        matrix[..., 0, 1:] = self.centre
        return matrix


def outer_sum(columns: Array, weights: Array) -> Array:
    """The sum over rows of ``weight * z z'``."""
    # B B' takes half the arithmetic of a general product, which pays off with many columns.
    symmetric = columns.shape[-2] > 16 and weights.min(initial=0) >= 0
    weights = (np.sqrt(weights) if symmetric else weights)[..., None, :]
    total = np.zeros(columns.shape[:-1] + columns.shape[-2:-1])
    for rows in blocks(columns.shape[-1]):
        scaled = columns[..., rows] * weights[..., rows]
        total += scaled @ (scaled if symmetric else columns[..., rows]).mT
        del scaled  # before the next is made
    return total


def blocks(n: int) -> Iterator[slice]:
    """Cut n rows into runs that are short enough for the cache, and small beside the whole."""
    size = min(max(n // 2 + 1, 1000), 4000)
    return (slice(first, first + size) for first in range(0, n, size))


def with_intercept(first: float, rest: Array) -> Array:
    """Put the intercept's entry before the columns' entries."""
    return np.concatenate([np.full((*rest.shape[:-1], 1), first, rest.dtype), rest], axis=-1)


def diagonal_matrix(entries: Array) -> Array:
    """`numpy.diag` for a batch of vectors."""
    return entries[..., None] * np.eye(entries.shape[-1])


def diagonal_of(matrix: Array) -> Array:
    """The diagonal of each matrix in a batch."""
    return matrix.diagonal(axis1=-2, axis2=-1)
