"""Least-squares problems on several training sets at once, reduced to their Gram matrices."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..problem.checks import Array
from ..problem.design import diagonal_of, outer_sum
from .objective import Objective, kkt_gap


@dataclass(frozen=True, eq=False)
class TrainingSets:
    """One Gaussian model under K sets of weights, in the whole model's coordinates.

    Training set k minimizes ``theta' G[k] theta / 2 - c[k]' theta`` plus rho times a penalty.

    Attributes
    ----------
    unit : Objective
        The whole model's objective at rho = 1.
    weights, y : ndarray
        One row for each training set: a fold's rows have weight zero, and a row drawn twice has
        twice its weight. One `y` may serve them all.
    rows : ndarray, optional
        The rows that `weights` speaks for, if it is not all of them. The rest keep their weights,
        so leaving out one row costs nothing for each of the others.
    """

    unit: Objective
    weights: Array
    y: Array
    rows: Array | None = None

    @classmethod
    def whole(cls, unit: Objective) -> "TrainingSets":
        """The one training set that is all the data."""
        return cls(unit, unit.model.weights[None], unit.model.y)

    @cached_property
    def wide(self) -> bool:
        """Whether G is bigger than the data, in which case it is never formed."""
        return self.unit.model.p > self.unit.model.n

    @property
    def parts(self) -> list[slice]:
        """The training sets whose solutions are held at once: all, or if wide, one at a time."""
        return [slice(k, k + 1) for k in range(len(self.weights))] if self.wide else [slice(None)]

    @cached_property
    def shares(self) -> Array:
        """Each training set's weights over their total."""
        return self.weights / self._totals

    @cached_property
    def _rest(self) -> Array:
        """The weights that all the training sets have in common, outside `rows`."""
        rest = np.array(self.unit.model.weights)
        rest[slice(None) if self.rows is None else self.rows] = 0
        return rest

    @cached_property
    def _totals(self) -> Array:
        return self.weights.sum(1, keepdims=True) + self._rest.sum()

    def _average(self, values: Array) -> Array:
        """Each training set's mean of `values` times each column."""
        Z = self.unit.model.design.columns
        if self.rows is None:
            return (self.shares * values) @ Z.T
        common = Z @ (self._rest * values) / self._totals
        return (self.shares * values[self.rows]) @ Z[:, self.rows].T + common

    @cached_property
    def G(self) -> Array:
        """The Gram matrices: the whole one, less the part of the rows whose weights differ."""
        model, design = self.unit.model, self.unit.model.design
        shape = (len(self.weights), *design.gram.shape)
        small = model.n * design.gram.size <= 1_000_000
        if self.rows is None and small and len(self.weights) > model.p:
            return (self.shares @ design.products).reshape(shape)
        rows = np.arange(model.n) if self.rows is None else self.rows
        grams, whole = np.empty(shape), design.gram * model.weights.sum()
        losses = model.weights[rows] - self.weights
        for gram, lost, total in zip(grams, losses, self._totals, strict=True):
            changed = np.flatnonzero(lost)
            part = outer_sum(design.columns.take(rows[changed], axis=1), lost[changed])
            gram[:] = (whole - part) / total
        return grams

    @cached_property
    def level(self) -> float:
        """What is taken off y before solving, and added to the intercept afterwards."""
        model = self.unit.model
        return float(model.design.share @ model.y_less_offset) * model.intercept

    @cached_property
    def centred(self) -> Array:
        """The response less its offset and `level`."""
        offset = self.unit.model.offset
        return self.y - (self.level if offset is None else self.level + offset)

    @cached_property
    def c(self) -> Array:
        """The mean of each column times the centred response."""
        return self._average(self.centred)

    @cached_property
    def _spread(self) -> tuple[Array, Array]:
        """Each column's variance, relative to the whole data's; and whether that can be trusted."""
        model, design = self.unit.model, self.unit.model.design
        means = self._average(np.ones(model.n))
        squares = self.shares @ (design.columns**2).T if self.wide else diagonal_of(self.G)
        whole = np.r_[0, design.sd / design.scale] ** 2
        variance = np.where(whole > 0, squares - means**2, 1)
        # Subtraction loses digits if nearly all of a column's variation was held out. A penalized
        # column left exactly constant is harmless: any penalty keeps its coefficient at zero.
        trusted = np.ones(len(variance), bool)
        for k, j in zip(*np.nonzero(variance < 1e-4), strict=True):
            used = self._rest > 0
            used[slice(None) if self.rows is None else self.rows] = self.weights[k] > 0
            constant = np.ptp(model.X[used, j - 1]) == 0
            trusted[k] &= constant and model.intercept and not self.unit.free[j]
            variance[k, j] = 1
        free = np.flatnonzero(self.unit.free)
        if len(free) > 1:
            Z = design.columns[free]
            block = (
                (Z * self.shares[:, None]) @ Z.T if self.wide else self.G[:, free[:, None], free]
            )
            trusted &= np.linalg.eigvalsh(block)[:, 0] > 1e-8
        relative = variance / np.where(whole > 0, whole, 1)
        return relative if model.standardize else np.ones_like(relative), trusted

    @property
    def trusted(self) -> Array:
        """Which training sets are far enough from degenerate to be solved this way."""
        return self._spread[1]

    @cached_property
    def l1(self) -> Array:
        """The weight on each ``|theta|`` at rho = 1, standardized within the training set."""
        return self.unit.l1 * np.sqrt(self._spread[0])

    @cached_property
    def ridge(self) -> Array:
        """The weight on each ``theta^2 / 2``, likewise."""
        return self.unit.ridge * self._spread[0]

    def verified(self, part: slice, thetas: Array, rhos: Array) -> Array:
        """Whether ``thetas[set, rho, 1 + p]`` meet the conditions for a minimum, to ten digits."""
        if self.wide:
            Z, used = self.unit.model.design.columns, thetas.any((0, 1))
            slopes = (thetas[..., used] @ Z[used] * -self.shares[part]) @ Z.T
        else:
            slopes = -thetas @ self.G[part]
        slopes += self.c[part, None]
        if self.unit.ridge.any():
            slopes -= rhos[:, None] * self.ridge[part, None] * thetas
        gaps = kkt_gap(slopes, rhos[:, None] * self.l1[part, None], thetas).max(-1)
        return self.trusted[part] & (gaps <= 2e-10 * np.abs(self.c[part]).max(-1))
