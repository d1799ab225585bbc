"""Designs for large data, which centre and scale as they go instead of keeping a second copy."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iadd, imul
from typing import Any, ClassVar, NamedTuple

import numpy as np
import scipy  # which loads scipy.sparse only when it is first used

from .checks import Array, dense, is_sparse
from .design import Design, blocks, with_intercept

LARGE = 200_000  # entries


def design_of(X: Any, weights: Array, intercept: bool) -> Design:
    """The kind of design that suits the data."""
    if X.ndim == 2 and intercept and X.shape[0] * X.shape[1] >= LARGE:
        return (SparseDesign if is_sparse(X) else LargeDesign).around(X, weights)
    return Design.of(dense(X), weights, intercept)


@dataclass(frozen=True, eq=False)
class LargeDesign(Design):
    """Holds X itself. Its columns are ``(X - lift) * unit``, formed a block at a time."""

    lift: Array
    unit: Array
    FAR: ClassVar = 30  # a mean this many standard deviations from zero would cost digits

    @classmethod
    def around(cls, X: Any, weights: Array) -> "LargeDesign":
        """Measure the columns, moving only those whose mean dwarfs their spread."""
        share = weights / weights.sum()
        lift, variance = cls._moments(X, share)
        shift = np.where(lift**2 > cls.FAR**2 * variance, lift, 0)
        if shift.any():
            X = cls._shifted(X, shift)
            lift, variance = cls._moments(X, share)
        mean, sd = shift + lift, np.sqrt(np.maximum(variance, 0))
        # A column is constant if its spread is rounding, in its values or in the sums over them.
        sd[(sd <= 1e-15 * np.abs(mean)) | (variance <= 1e-15 * len(share) * lift**2)] = 0
        scale = np.where(sd > 0, sd, 1)
        return cls(X, share, mean, scale, mean, sd, lift, (sd > 0) / scale)

    @staticmethod
    def _moments(X: Any, share: Array) -> tuple[Array, Array]:
        mean = share @ X
        if np.ptp(share):
            return mean, np.einsum("nj,nj,n->j", X, X, share) - mean**2
        return mean, np.vecdot(X.T, X.T) * share[0] - mean**2

    @staticmethod
    def _shifted(X: Any, shift: Array) -> Any:
        return X - shift

    def _centred(self, rows: Array | slice) -> Array:
        X = self.held[rows]
        Z = np.empty((1 + X.shape[1], X.shape[0]))
        Z[0] = 1
        np.subtract(dense(X).T, self.lift[:, None], out=Z[1:])
        return Z

    def block(self, rows: Array | slice) -> Array:
        Z = self._centred(rows)
        Z[1:] *= self.unit[:, None]
        return Z if self._all_weighted else np.multiply(Z, self.share[rows] > 0, out=Z)

    def some(self, positions: Array) -> Array:
        Z = dense(self.held.T[positions - 1])
        Z -= self.lift[positions - 1, None]
        Z *= self.unit[positions - 1, None]
        Z[positions == 0] = 1
        return Z if self._all_weighted else np.multiply(Z, self.share > 0, out=Z)

    @cached_property
    def columns(self) -> Array:
        return self.block(slice(None))

    @cached_property
    def _all_weighted(self) -> bool:
        return bool(self.share.all())

    def combine(self, theta: Array) -> Array:
        coef = theta[1:] * self.unit
        eta = self.held @ coef if coef.any() else np.zeros(len(self.share))
        eta += theta[0] - coef @ self.lift
        return eta if self._all_weighted else eta * (self.share > 0)

    def total(self, values: Array) -> Array:
        """The same, for values that are zero in any row without weight."""
        total = values.sum()
        return with_intercept(total, (self.held.T @ values - total * self.lift) * self.unit)

    def average_outer(self, values: Array | float) -> Array:
        weights = self.share * values
        most = weights.max()
        root = np.sqrt(weights / most) if weights.min() < most else None

        def part(rows: slice) -> Array:
            Z = self._centred(rows)
            if root is not None:
                Z *= root[rows]
            return Z @ Z.T

        return self._scaled(imul(reduce(iadd, map(part, blocks(len(weights)))), most))

    def _scaled(self, matrix: Array) -> Array:
        matrix[1:] *= self.unit[:, None]
        matrix[:, 1:] *= self.unit
        return matrix


class _Slot(NamedTuple):
    """One entry from each row of a sparse matrix."""

    column: Array
    value: Array
    indicator: bool  # whether the entries were all 0 or 1


@dataclass(frozen=True, eq=False)
class SparseDesign(LargeDesign):
    """For X with few nonzero entries in each row, as factors give: the zeros cost nothing."""

    FAR: ClassVar = 5  # its Hessian is centred after summing, which costs twice the digits

    @staticmethod
    def _moments(X: Any, share: Array) -> tuple[Array, Array]:
        mean = share @ X
        return mean, share @ X.power(2) - mean**2

    @staticmethod
    def _shifted(X: Any, shift: Array) -> Any:
        return X - scipy.sparse.csr_array(shift[None])[np.zeros(X.shape[0], int)]

    @cached_property
    def _sizes(self) -> Array:
        """For each column, the power of two just above its root mean square."""
        return np.ldexp(1.0, np.frexp(np.hypot(self.sd, self.lift))[1])

    @cached_property
    def _slots(self) -> list[_Slot]:
        """Each row's first nonzero entry, its second, and so on, over its column's size."""
        X, counts = self.held, np.diff(self.held.indptr)
        first, slots = X.indptr[:-1].astype(np.intp), []
        for k in range(counts.max()):
            column = X.indices.take(first + k, mode="clip").astype(np.intp)
            value = X.data.take(first + k, mode="clip") * (k < counts)
            indicator = bool(((value == 0) | (value == 1)).all())
            slots.append(_Slot(column, np.divide(value, self._sizes[column], out=value), indicator))
        return slots

    def hessian(self, curvature: Array | None) -> Array:
        # Adding a row at a time would pile up rounding errors, and collinear columns would come
        # out with negative curvature. Rounded like this, the weights add without error.
        curvature = np.ones(1) if curvature is None else curvature
        weights, p = self.share * curvature, len(self.unit)
        total = weights.sum()
        weights = np.where(weights > 1e-13 * total, weights + total - total, weights)
        limit = np.max(curvature * (self.share > 0))  # no sum of terms can exceed it
        half, sums = _Sums(p * p, limit), _Sums(p, limit)
        for rows in blocks(len(weights)):
            for k, one in enumerate(self._slots):
                row, weighted = p * one.column[rows], weights[rows] * one.value[rows]
                sums.add(one.column[rows], weighted, rounded=one.indicator)
                for other in self._slots[k:]:
                    places, terms = row + other.column[rows], weighted * other.value[rows]
                    half.add(places, terms, rounded=one.indicator and other.indicator)
        products = half.total().reshape(p, p) * self._sizes * self._sizes[:, None]
        return self._around_lift(weights.sum(), sums.total() * self._sizes, products)

    def _around_lift(self, total: float, sums: Array, half: Array) -> Array:
        """The Hessian, from the weighted sums of 1, of x, and of one triangle of x x'."""
        first = sums - total * self.lift
        inner = half + half.T - np.diag(half.diagonal())
        inner -= np.outer(self.lift, first) + np.outer(sums, self.lift)
        return self._scaled(np.block([[np.array(total), first], [first[:, None], inner]]))


class _Sums:
    """Running sums that stay below `limit`. Each term's leading digits are added exactly."""

    def __init__(self, count: int, limit: float) -> None:
        self.leading, self.rest, self.pad = np.zeros(count), np.zeros(count), 4 * limit

    def add(self, places: Array, terms: Array, *, rounded: bool) -> None:
        """Add each term at its place. Terms that are `rounded` already have no other digits."""
        if not rounded:
            leading = terms + self.pad - self.pad
            np.add.at(self.rest, places, terms - leading)
            terms = leading
        np.add.at(self.leading, places, terms)

    def total(self) -> Array:
        """The sums."""
        return self.leading + self.rest
