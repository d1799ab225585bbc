"""Refit one model's predictors under many sets of weights and responses."""

import numpy as np

from ..problem.checks import Array, FitError
from ..problem.families import GAUSSIAN
from ..problem.model import Model
from ..problem.penalties import Penalty
from .fitting import Fit
from .newton import FOR_A_PATH, Newton, batch_size
from .objective import Objective
from .sweep import quadratic_thetas
from .training import TrainingSets
from .uniqueness import require_identified


def refit(fit: Fit, penalty: Penalty, weights: Array, y: Array) -> Array:
    """The intercept and coefficients for each row of `weights` and `y`; NaN where a fit fails."""
    model = fit.model
    if model.family != GAUSSIAN or model.p > model.n or penalty.function:
        return _by_newton(fit, penalty, weights, y)
    sets, one = TrainingSets(fit.objective, weights, y), np.ones(1)
    level = sets.level * (np.arange(1 + model.p) == 0)
    thetas = quadratic_thetas(sets, one, np.tile(fit.theta - level, (len(y), 1)))
    parameters = model.design.original(thetas[:, 0] + level)
    if (again := ~sets.verified(slice(None), thetas, one)).any():
        parameters[again] = _by_newton(fit, penalty, weights[again], y[again])
    return parameters


def _by_newton(fit: Fit, penalty: Penalty, weights: Array, y: Array) -> Array:
    """Halve the batch until it fits in the cache, and until any failures stand alone."""
    model = fit.model
    try:
        if len(y) == 1:
            return _from_near(fit, model._reweighted(weights[0], y[0]), penalty)[None]
        if len(y) <= batch_size(model.n, model.p):
            return _from_near(fit, model._reweighted(weights, y), penalty)
    except FitError:
        if len(y) == 1:
            return np.full((1, 1 + model.p), np.nan)
    halves = zip(np.array_split(weights, 2), np.array_split(y, 2), strict=True)
    return np.concatenate([_by_newton(fit, penalty, *half) for half in halves])


def _from_near(fit: Fit, model: Model, penalty: Penalty) -> Array:
    objective = Objective.of(model, penalty)
    require_identified(objective, penalty.factors_for(model.p))
    near = np.broadcast_to(fit.model.design.original(fit.theta), objective.l1.shape)
    start = model.design.internal(near) * ~objective.empty
    return model.design.original(Newton(model).minimize(objective, start, FOR_A_PATH))
