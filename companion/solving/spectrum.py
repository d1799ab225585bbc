"""Gaussian ridge at every penalty from one decomposition, with its leave-one-out shortcut."""

from dataclasses import dataclass

import numpy as np

from ..problem.checks import Array
from ..problem.design import diagonal_matrix, diagonal_of
from .training import TrainingSets


@dataclass(frozen=True, eq=False)
class Spectrum:
    """``inv(G + rho D) = V diag(1 / (1 + (rho - centre) e)) V'``, where D is the penalty.

    Whitening by the matrix at a central rho, before decomposing D, copes alike with unpenalized
    columns and with columns in very different units.
    """

    sets: TrainingSets
    centre: float
    e: Array
    V: Array

    @classmethod
    def of(cls, sets: TrainingSets, rhos: Array) -> "Spectrum":
        """Decompose each training set, for penalties in the range of `rhos`."""
        centre = float(np.sqrt(rhos.max() * rhos.min()))
        added = centre * sets.ridge + sets.unit.pins + 1e-15 * diagonal_of(sets.G)
        system = sets.G + diagonal_matrix(added)
        system[~sets.trusted] = np.eye(system.shape[-1])
        whiten = np.linalg.inv(np.linalg.cholesky(system))
        e, rotation = np.linalg.eigh(whiten * sets.ridge[:, None] @ whiten.mT)
        e[:, : (sets.unit.ridge == 0).sum()] = 0
        return cls(sets, centre, e, whiten.mT @ rotation)

    def _gains(self, rhos: Array) -> Array:
        return 1 / (1 + (rhos[:, None] - self.centre) * self.e[:, None])

    def thetas(self, rhos: Array) -> Array:
        """The solutions, as ``[training set, rho, 1 + p]``."""
        return self._gains(rhos) * (self.sets.c[:, None] @ self.V) @ self.V.mT

    def accurate(self, rhos: Array) -> bool:
        """Whether the decomposition can be trusted over this range of penalties."""
        ends = rhos[[0, -1]]
        return bool(self.sets.verified(slice(1), self.thetas(ends), ends)[0])

    def basis(self) -> Array:
        """U, where the hat matrix of the weighted rows is ``U diag(gains) U'``."""
        design = self.sets.unit.model.design
        return design.columns.T @ self.V[0] * np.sqrt(design.share)[:, None]

    def residual_maker(self, rhos: Array) -> tuple[float, Array]:
        """The a and g for which I minus the hat matrix is ``a I + U diag(g) U'``."""
        return 1, -self._gains(rhos)[0]


@dataclass(frozen=True, eq=False)
class WideSpectrum:
    """The same for one training set with p > n, from the n-by-n matrix ``Z inv(D) Z'``."""

    sets: TrainingSets
    e: Array
    U: Array

    @classmethod
    def of(cls, sets: TrainingSets) -> "WideSpectrum":
        """Decompose the part of the penalized columns that the unpenalized ones leave."""
        unit, design = sets.unit, sets.unit.model.design
        root = np.sqrt(design.share)
        axes = np.linalg.qr((design.some(np.flatnonzero(unit.free)) * root).T, "complete").Q
        rest = axes[:, unit.free.sum() :]
        kernel = design.kernel(_reciprocal(unit.ridge)) * root * root[:, None]
        e, rotation = np.linalg.eigh(rest.T @ kernel @ rest)
        return cls(sets, np.maximum(e, 0), rest @ rotation)

    def thetas(self, rhos: Array) -> Array:
        """The solutions, as ``[1, rho, 1 + p]``."""
        design, free = self.sets.unit.model.design, self.sets.unit.free
        root, y = np.sqrt(design.share), self.sets.centred
        dual = (root * y) @ self.U / (self.e + rhos[:, None]) @ self.U.T
        thetas = (dual * root) @ design.columns.T * _reciprocal(self.sets.unit.ridge)
        unexplained = root * (y - thetas @ design.columns)
        thetas[:, free] = np.linalg.lstsq((design.columns[free] * root).T, unexplained.T)[0].T
        return thetas[None]

    def accurate(self, rhos: Array) -> bool:
        """Rounding moves an eigenvalue by about 1e-16 of the largest."""
        return bool(self.e.max() < 1e8 * (self.e.min() + rhos.min()))

    def basis(self) -> Array:
        """As for `Spectrum`."""
        return self.U

    def residual_maker(self, rhos: Array) -> tuple[float, Array]:
        """As for `Spectrum`."""
        return 0, rhos[:, None] / (self.e + rhos[:, None])


def _reciprocal(ridge: Array) -> Array:
    return np.divide(1, ridge, out=np.zeros_like(ridge), where=ridge > 0)


def residuals_and_slack(
    spectrum: Spectrum | WideSpectrum, rhos: Array, *, left_out: bool
) -> tuple[Array, Array]:
    """Each weighted row's residual and 1 - leverage, as ``[row, rho]``.

    If `left_out`, a row's entries are for the total penalty that the other rows would carry, so
    that their ratio is exactly its residual from a fit without it, at the same rho.
    """
    share, U = spectrum.sets.unit.model.design.share, spectrum.basis()
    y = np.sqrt(share) * spectrum.sets.centred
    scores = y @ U

    def at(rows: Array | slice, own_share: float) -> tuple[Array, Array]:
        a, g = spectrum.residual_maker(rhos * (1 - own_share))
        residual, slack = U[rows] @ (g * scores).T, U[rows] ** 2 @ g.T
        residual += a * y[rows, None]
        slack += a
        return residual, slack

    if not (left_out and np.ptp(share)):
        return at(slice(None), share[0] * left_out)
    residual, slack = np.empty((2, len(y), len(rhos)))
    order = np.argsort(share)
    for rows in np.split(order, 1 + np.flatnonzero(np.diff(share[order]))):
        residual[rows], slack[rows] = at(rows, share[rows[0]])
    return residual, slack
