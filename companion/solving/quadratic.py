"""The penalized quadratic problem that every Newton step solves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..problem.checks import Array, FitError
from ..problem.design import Design, diagonal_of

TIE = 1e-10  # a slope this close to its l1 penalty, relatively, is taken to equal it


@dataclass(frozen=True, eq=False)
class Hessian:
    """A Hessian H, held as a square matrix, or a batch of them."""

    matrix: Array

    @cached_property
    def diagonal(self) -> Array:
        """The diagonal of H."""
        return diagonal_of(self.matrix)

    def times(self, vector: Array) -> Array:
        """H times a vector."""
        if self.matrix.ndim == 2:
            return vector @ self.matrix
        return (self.matrix @ vector[..., None])[..., 0]

    def solve(self, ridge: Array, slope: Array, support: Array) -> Array:
        """Solve ``(H + diag(ridge)) step = slope`` on the support; the step is zero elsewhere."""
        if support.all():
            return _solve(self.matrix + np.zeros_like(slope)[..., None], ridge, slope)
        step = np.zeros_like(slope)
        if slope.ndim == 1:
            used = np.flatnonzero(support)
            step[used] = _solve(self.matrix.take(used, 0).take(used, 1), ridge[used], slope[used])
            return step
        # Supports differ across a batch: cut out each one, padded with blanks to the largest.
        used = np.argsort(~support, axis=-1, kind="stable")[:, : support.sum(-1).max()]
        each = np.arange(len(slope))[:, None]
        real, entries = support[each, used], used[:, :, None] * slope.shape[1] + used[:, None]
        system = self.matrix.take(
            entries + each[..., None] * slope.shape[1] ** 2 * (self.matrix.ndim - 2)
        )
        system *= real[:, :, None] & real[:, None]
        step[each, used] = _solve(system, ridge[each, used] + ~real, slope[each, used] * real)
        return step


class WideHessian:
    """With more columns than rows, H = Z diag(weights) Z' is never formed."""

    def __init__(self, design: Design, curvature: Array) -> None:
        self.design, self.curvature = design, curvature
        self.root = np.sqrt(design.share * curvature)
        self.diagonal = self.root @ self.root  # roughly, since the columns are of unit size
        self.latest = np.zeros(0), np.zeros(0)

    def times(self, vector: Array) -> Array:
        """As for `Hessian`."""
        return self.design.average(self.curvature * self.design.combine(vector))

    def solve(self, ridge: Array, slope: Array, support: Array) -> Array:
        """Eliminating the well-penalized coefficients (Woodbury's identity) leaves n unknowns."""
        design, root, step = self.design, self.root, np.zeros_like(slope)
        firm = support & (ridge > 1e-6 * ridge[support].mean() + 1e-11 * self.diagonal)
        firm &= firm.sum() > len(root)
        rest = np.flatnonzero(support & ~firm)
        B = design.some(rest) * root
        if not firm.any():
            step[rest] = _solve(B @ B.T, ridge[rest], slope[rest])
            return step
        give = firm / ridge
        pushed = np.column_stack([root * design.combine(give * slope), B.T])
        solved = np.linalg.solve(self._kernel(give), pushed)
        step[rest] = _solve(B @ solved[:, 1:], ridge[rest], slope[rest] - B @ solved[:, 0])
        moved = root * (solved[:, 0] + solved[:, 1:] @ step[rest])
        return step + give * (slope - design.total(moved))

    def _kernel(self, give: Array) -> Array:
        """The n-by-n matrix to invert. The next step usually needs the same one."""
        if not np.array_equal(give, self.latest[0]):
            kernel = self.design.kernel(give)
            kernel *= self.root
            kernel *= self.root[:, None]
            np.einsum("ii->i", kernel)[...] += 1
            self.latest = give, kernel
        return self.latest[1]


def _solve(system: Array, ridge: Array, slope: Array) -> Array:
    np.einsum("...jj->...j", system)[...] += ridge
    return np.linalg.solve(system, slope[..., None])[..., 0]


def minimize_quadratic(
    hessian: Hessian | WideHessian, ridge: Array, l1: Array, slope: Array, start: Array
) -> Array:
    """Minimize ``d'(H + diag(ridge))d / 2 - slope'd + sum(l1 |b|)`` over ``b = start + d``.

    Once the signs of b are known, the minimum solves a linear system. So guess the signs and move
    towards that solution. If a coefficient reaches zero on the way, stop there and drop it. On
    arrival, let in the coefficients whose slope exceeds their penalty, and go again. No move
    raises the objective, and the zeros are exact.
    """
    free = l1 == 0
    # A trace of damping keeps the system solvable where columns repeat. It shortens the step
    # without moving the solution, and Newton's next step makes up the difference.
    ridge = ridge + np.where(free, 1e-15, 1e-12) * hessian.diagonal + 1e-300
    if free.all():
        return start + hessian.solve(ridge, slope, free)
    coef, signs, remaining = start, np.sign(start) * ~free, slope
    arrived = np.ones((*start.shape[:-1], 1), bool)
    for move in range(100 + 20 * start.shape[-1]):
        entering = arrived & _strongest(np.abs(remaining) - l1 * (1 + TIE), (signs != 0) | free)
        if move and arrived.all() and not entering.any():
            return np.where(np.abs(coef) * hessian.diagonal < TIE / 10 * l1, 0.0, coef)
        signs = np.where(entering, np.sign(remaining), signs)
        step = hessian.solve(ridge, remaining - l1 * signs, (signs != 0) | free)
        crossing = signs * (coef + step) < 0
        room = np.divide(-coef, step, out=np.ones_like(step), where=crossing)
        length = room.min(-1, keepdims=True)
        leaving = crossing & (room == length)
        coef, signs = np.where(leaving, 0.0, coef + length * step), signs * ~leaving
        arrived = ~leaving.any(-1, keepdims=True)
        remaining = slope - hessian.times(coef - start) - ridge * (coef - start)
    raise FitError("the fit did not converge: the set of nonzero coefficients kept changing")


def _strongest(excess: Array, support: Array) -> Array:
    """The columns whose slope most exceeds their penalty: at most enough to double the support."""
    entering = (excess > 0) & ~support
    if np.count_nonzero(entering) <= 16:
        return entering
    if entering.sum(-1).max() > (most := max(16, int(support.sum(-1).max()))):
        ranked = np.partition(np.where(entering, excess, 0), -most, axis=-1)
        entering &= excess >= ranked[..., -most, None]
    return entering
