"""Solve one model at a decreasing sequence of penalties, by the quickest sound route."""

from collections.abc import Iterable, Iterator

import numpy as np

from ..problem.checks import Array
from ..problem.families import GAUSSIAN
from .homotopy import lasso_thetas
from .newton import FOR_A_PATH, FOR_ONE_FIT
from .objective import Objective
from .quadratic import Hessian, minimize_quadratic
from .screening import Screened
from .spectrum import Spectrum, WideSpectrum
from .training import TrainingSets


def sweep(unit: Objective, rhos: Array) -> Array:
    """The solutions ``theta[..., rho, 1 + p]`` of an objective that was built at rho = 1."""
    if unit.l1.ndim == 1 and has_shortcut(unit, rhos, whole=True):
        thetas = next(shortcut(TrainingSets.whole(unit), rhos))
        if thetas is not None:
            return thetas
    return by_newton(unit, rhos)


def by_newton(unit: Objective, rhos: Array) -> Array:
    """Newton's method at each penalty, starting from where the last solutions point."""
    newton = Screened(unit)
    found: list[Array] = []
    for k, rho in enumerate(rhos):
        start = _extrapolated(found, rhos) if k else None
        found.append(newton.minimize(unit.times(rho), start, FOR_A_PATH if k else FOR_ONE_FIT))
    return np.stack(found, axis=-2)


def _extrapolated(thetas: list[Array], rhos: Array) -> Array:
    """Continue a parabola through the last three solutions, if the penalties are close together."""
    if (k := len(thetas)) < 3:
        return thetas[-1]
    r, s, t, u = rhos[k - 3 : k + 1]
    if u < 0.3 * r or abs(s / r - u / t) + abs(t / s - u / t) > 0.01:  # the grid must be geometric
        return thetas[-1]
    a, b, c = thetas[-3:]
    guess = np.where(a * b != 0, 3 * (c - b) + a, 2 * c - b)
    return np.where(guess * c > 0, guess, 0.0)


def has_shortcut(unit: Objective, rhos: Array, *, whole: bool) -> bool:
    """Whether `shortcut` applies: least squares, short of what a wide Gram matrix rules out."""
    if unit.model.family != GAUSSIAN or rhos[-1] == 0 or not (unit.l1.any() or unit.ridge.any()):
        return False
    return unit.model.p <= unit.model.n or not unit.ridge.any() or (whole and not unit.l1.any())


def shortcut(sets: TrainingSets, rhos: Array) -> Iterator[Array | None]:
    """Each training set's solutions from its Gram matrix; None where they fail verification."""
    candidates: Iterable[Array]
    if not sets.ridge.any():
        candidates = lasso_thetas(sets, rhos)
    elif not sets.l1.any() and (sets.wide or len(rhos) > 1):
        candidates = [decomposed(sets, rhos).thetas(rhos)]
    else:
        candidates = [quadratic_thetas(sets, rhos, np.zeros_like(sets.c))]
    for part, thetas in zip(sets.parts, candidates, strict=True):
        good = sets.verified(part, thetas, rhos)
        thetas[..., 0] += sets.level
        yield from (theta if ok else None for theta, ok in zip(thetas, good, strict=True))


def decomposed(sets: TrainingSets, rhos: Array) -> Spectrum | WideSpectrum:
    """The decomposition that suits the shape of the data."""
    return WideSpectrum.of(sets) if sets.wide else Spectrum.of(sets, rhos)


def quadratic_thetas(sets: TrainingSets, rhos: Array, theta: Array) -> Array:
    """A Gaussian objective is its own quadratic model, so each penalty takes one solve."""
    hessian = Hessian(sets.G)
    found: list[Array] = []
    for rho in rhos:
        theta = _extrapolated(found, rhos) if found else theta
        ridge = rho * sets.ridge + sets.unit.pins + ~sets.trusted[:, None]
        slope = sets.c - hessian.times(theta) - ridge * theta
        theta = minimize_quadratic(hessian, ridge, rho * sets.l1, slope, theta)
        found.append(theta)
    return np.stack(found, axis=1)
