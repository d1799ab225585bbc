"""The penalized quadratic problem that every Newton step solves."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..problem.checks import Array, FitError
from ..problem.design import diagonal_of, outer_sum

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


@dataclass(frozen=True, eq=False)
class WideHessian(Hessian):
    """With more columns than rows, H = Z diag(weights) Z' is never formed; `matrix` is Z."""

    weights: Array
    kernels: dict[bytes, Array] = field(default_factory=dict)  # the latest, for the next step

    @cached_property
    def diagonal(self) -> Array:
        return np.einsum("jn,jn,n->j", self.matrix, self.matrix, self.weights)

    def times(self, vector: Array) -> Array:
        used = _few(vector != 0)
        return self.matrix @ (self.weights * (vector[used] @ self.matrix[used]))

    def solve(self, ridge: Array, slope: Array, support: Array) -> Array:
        # Eliminating the well-penalized coefficients (Woodbury's identity) leaves n unknowns.
        step, root = np.zeros_like(slope), np.sqrt(self.weights)
        firm = support & (ridge > 1e-6 * ridge[support].mean() + 1e-11 * self.diagonal)
        firm &= firm.sum() > len(root)
        rest = support & ~firm
        B = self.matrix[rest] * root
        if not firm.any():
            step[rest] = _solve(B @ B.T, ridge[rest], slope[rest])
            return step
        used = _few(firm)
        Z, give = self.matrix[used], np.where(firm, 1 / ridge, 0)[used]
        if (key := (firm * ridge).tobytes()) not in self.kernels:
            self.kernels.clear()
            self.kernels[key] = np.eye(len(root)) + outer_sum(Z.T, give) * root * root[:, None]
        kernel = self.kernels[key]
        solved = np.linalg.solve(kernel, np.column_stack([root * ((give * slope[used]) @ Z), B.T]))
        step[rest] = _solve(B @ solved[:, 1:], ridge[rest], slope[rest] - B @ solved[:, 0])
        moved = root * (solved[:, 0] + solved[:, 1:] @ step[rest])
        step[used] += give * (slope[used] - Z @ moved)
        return step


def _few(chosen: Array) -> Array | slice:
    """An index that picks out the chosen columns, unless copying them costs more than it saves."""
    return np.flatnonzero(chosen) if 3 * chosen.sum() < len(chosen) else slice(None)


def _solve(system: Array, ridge: Array, slope: Array) -> Array:
    np.einsum("...jj->...j", system)[...] += ridge
    return np.linalg.solve(system, slope[..., None])[..., 0]


def minimize_quadratic(
    hessian: Hessian, ridge: Array, l1: Array, slope: Array, start: Array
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
