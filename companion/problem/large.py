"""Designs for large data, which centre and scale as they go instead of keeping a second copy."""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import iadd, imul
from typing import Any

import numpy as np
import scipy  # which loads scipy.sparse only when it is first used

from .checks import Array, dense, is_sparse
from .design import Design, blocks, with_intercept

LARGE = 200_000  # entries
FAR = 30  # a mean this many standard deviations from zero would cost digits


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

    @classmethod
    def around(cls, X: Any, weights: Array) -> "LargeDesign":
        """Measure the columns, moving only those whose mean dwarfs their spread."""
        share = weights / weights.sum()
        lift, variance = cls._moments(X, share)
        shift = np.where(lift**2 > FAR**2 * variance, lift, 0)
        if shift.any():
            X = cls._shifted(X, shift)
            lift, variance = cls._moments(X, share)
        mean, sd = shift + lift, np.sqrt(np.maximum(variance, 0))
        sd[sd <= 1e-15 * np.abs(mean)] = 0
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

    def average(self, values: Array) -> Array:
        weighted = self.share * values
        total = weighted.sum()
        return with_intercept(total, (self.held.T @ weighted - total * self.lift) * self.unit)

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


@dataclass(frozen=True, eq=False)
class SparseDesign(LargeDesign):
    """For X with few nonzero entries in each row, as factors give: the zeros cost nothing."""

    @staticmethod
    def _moments(X: Any, share: Array) -> tuple[Array, Array]:
        mean = share @ X
        return mean, share @ X.power(2) - mean**2

    @staticmethod
    def _shifted(X: Any, shift: Array) -> Any:
        return X - scipy.sparse.csr_array(shift[None])[np.zeros(X.shape[0], int)]

    @cached_property
    def _slots(self) -> list[tuple[Array, Array]]:
        """The column and the value of each row's first nonzero entry, its second, and so on."""
        X, counts = self.held, np.diff(self.held.indptr)
        first = X.indptr[:-1].astype(np.intp)
        return [
            (
                X.indices.take(first + k, mode="clip").astype(np.intp),
                X.data.take(first + k, mode="clip") * (k < counts),
            )
            for k in range(counts.max())
        ]

    def hessian(self, curvature: Array | None) -> Array:
        weights, p = self.share * (1 if curvature is None else curvature), len(self.unit)
        # Rounded like this the weights add without error, so collinear levels stay exactly so.
        total = weights.sum()
        weights = np.where(weights > 1e-13 * total, weights + total - total, weights)
        half = np.zeros((p, p))
        for k, (column, value) in enumerate(self._slots):
            row, weighted = p * column, weights * value
            for other_column, other_value in self._slots[k:]:
                np.add.at(half.ravel(), row + other_column, weighted * other_value)
        sums, total = self.held.T @ weights, weights.sum()
        first = sums - total * self.lift
        inner = half + half.T - np.diag(half.diagonal())
        inner -= np.outer(self.lift, first) + np.outer(sums, self.lift)
        return self._scaled(np.block([[total, first], [first[:, None], inner]]))
