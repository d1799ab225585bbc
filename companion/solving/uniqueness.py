"""Whether the data and the penalty single out one set of coefficients."""

import numpy as np

from ..problem.checks import Array, FitError, listed
from ..problem.design import diagonal_matrix, diagonal_of, outer_sum
from ..problem.families import GAUSSIAN
from .newton import usual_curvature
from .objective import Objective

SINGULAR = 1e-13  # an eigenvalue this small, relative to the largest, is lost in rounding


def flat_directions(matrix: Array) -> Array:
    """The columns span the directions in which a matrix (or one of a batch) is singular."""
    size = np.sqrt(np.abs(diagonal_of(matrix)))
    size[size == 0] = 1
    scaled = matrix / size[..., :, None] / size[..., None, :]
    side = matrix.shape[-1]
    try:  # a quick proof that every eigenvalue is large enough
        np.linalg.cholesky(scaled - SINGULAR * side * np.eye(side))
    except np.linalg.LinAlgError:
        for one in scaled.reshape(-1, side, side):
            values, vectors = np.linalg.eigh(one)
            if (flat := np.abs(values) <= SINGULAR * np.abs(values).max()).any():
                return vectors[:, flat]
    return np.zeros((side, 0))


def unrestrained(objective: Objective) -> Array:
    """The positions in `theta` that the penalty does not hold, or holds too weakly to matter."""
    model, loose = objective.model, objective.ridge < 1e-11
    if objective.l1.any():
        slope = model.sd_y if model.family == GAUSSIAN else usual_curvature(model)
        loose &= objective.l1 <= 1e-9 * slope[..., None]
    loose &= ~(objective.empty & (objective.reach == 0))
    return np.flatnonzero(loose.reshape(-1, loose.shape[-1]).any(0))


def gram_of(objective: Objective, positions: Array) -> Array:
    """The Gram matrix of some of the design's columns."""
    design = objective.model.design
    if 2 * len(positions) < objective.model.p and "gram" not in vars(design):
        return outer_sum(design.some(positions), design.share)
    return design.gram[..., positions[:, None], positions]


def require_identified(objective: Objective, factors: Array) -> None:
    """Raise `FitError`, naming the columns, unless the unpenalized ones are independent."""
    model = objective.model
    names = np.array(("intercept", *model.names), object)
    unpenalized = (factors == 0) | ~objective.rho.any() | model.exempt
    if (constant := np.atleast_2d(objective.empty[..., 1:] & unpenalized).any(0)).any():
        raise FitError(
            f"the model is not identified: {listed(names[1:][constant])} never varies and is not "
            "penalized. Remove it."
        )
    loose = unrestrained(objective)
    if len(loose) > model.n and not objective.smooth:
        raise FitError(
            f"the model is not identified: {model.n} rows cannot determine the {len(loose)} "
            f"coefficients of {listed(names[loose])}. Use a (larger) penalty."
        )
    if len(loose) < 2:
        return
    curvature = gram_of(objective, loose) + diagonal_matrix(objective.pins[..., loose])
    if objective.smooth:  # looked at away from zero, where a penalty such as b^4 is flat
        somewhere = np.sin(1.0 + np.arange(1 + model.p)) / np.where(
            objective.reach, objective.reach, 1
        )
        curvature += objective.smooth_curvature(somewhere)[..., loose[:, None], loose]
    if (flat := flat_directions(curvature)).size:
        culprits = names[loose][np.abs(flat).max(1) > 1e-4]
        raise FitError(
            f"the model is not identified: the columns {listed(culprits)} are collinear"
            f"{', counting the intercept' * model.intercept}. Remove one, or penalize (more)."
        )


def _ties(objective: Objective, theta: Array, slope: Array) -> tuple[Array, Array]:
    """The positions that a solution may use, and the directions among them that change no fit.

    Every solution has the same fitted values and so the same slopes. It can use only the columns
    whose slope equals their penalty, each with the sign of its slope.
    """
    tied = (np.abs(slope) >= objective.l1 * (1 - 1e-7)) | (theta != 0)
    used = np.flatnonzero(tied & (objective.ridge == 0) & ~objective.empty)
    if not objective.l1[used].any():
        return used, np.zeros((len(used), 0))
    return used, flat_directions(gram_of(objective, used))


def is_unique(objective: Objective, theta: Array, slope: Array) -> bool:
    """Whether no other coefficients reach the same minimum; only a pure lasso can fail this."""
    used, flat = _ties(objective, theta, slope)
    if not flat.size:
        return True
    at_zero = (theta[used] == 0) & (objective.l1[used] > 0)
    inward = np.sign(slope[used])[at_zero, None] * flat[at_zero]
    if not at_zero.any() or np.linalg.matrix_rank(inward, tol=1e-6) < flat.shape[1]:
        return False
    from scipy.optimize import linprog

    # Is there a flat direction that moves no zero coefficient the wrong way?
    search = linprog(-inward.sum(0), A_ub=-inward, b_ub=np.zeros(len(inward)), bounds=(-1, 1))
    return bool(search.fun > -1e-6)


def shortest_solution(objective: Objective, theta: Array, slope: Array) -> Array:
    """Of a lasso's many solutions, the one with the least sum of squares, as the penalty sees it.

    It treats tied columns alike, so it depends neither on their order nor on rounding.
    """
    from scipy.optimize import nnls

    used, flat = _ties(objective, theta, slope)
    held = objective.l1[used] > 0
    unit = (np.sign(slope) * objective.reach)[used][held]
    moves, sizes = unit[:, None] * flat[held], unit * theta[used][held]
    # Every solution has the same part of `sizes` outside the moves; a heavy weight enforces that.
    fixed = 1e6 * (np.eye(len(sizes)) - moves @ np.linalg.pinv(moves))
    best = nnls(np.vstack([fixed, np.eye(len(sizes))]), np.r_[fixed @ sizes, 0 * sizes])[0]
    shortest = np.array(theta)
    shortest[used] += flat @ np.linalg.lstsq(moves, best - sizes)[0]
    shortest[used[held][best < 1e-8 * best.max()]] = 0
    return shortest
