"""Gaussian ridge without each row in turn, from the fit to all the rows."""

from dataclasses import replace

import numpy as np

from ..problem.checks import Array
from .fitting import Fit, solve
from .held_out import training_fits
from .objective import Objective
from .spectrum import residuals_and_slack
from .sweep import decomposed
from .training import TrainingSets


def ridge_shortcut(unit: Objective, rhos: Array, *, left_out: bool) -> Array:
    """Each row's squared leave-one-out (or generalized) error; NaN where accuracy is in doubt."""
    spectrum, share = decomposed(TrainingSets.whole(unit), rhos), unit.model.design.share
    residual, slack = residuals_and_slack(spectrum, rhos, left_out=left_out)
    if not (used := share > 0).all():
        residual, slack = residual[used], slack[used]
    slack = slack if left_out else slack.mean(0, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.square(np.divide(residual, slack, out=residual), out=residual)
        errors /= share[used, None]
    sound = spectrum.accurate(rhos) & (spectrum.sets.wide | (slack[:, -1] > 1e-7))
    if not sound.all():
        errors[np.broadcast_to(~sound, len(errors))] = np.nan
    return errors


def leave_one_out(fit: Fit) -> Array:
    """A Gaussian ridge fit's intercept and coefficients without each row in turn, at its rho."""
    model, design = fit.model, fit.model.design
    rho, shape = fit.penalty.rho_for(model.weights.sum()), replace(fit.penalty, lam=None, rho=1.0)
    rows = np.flatnonzero(model.weights)
    rescaled = model.standardize and rho  # leaving a row out would change the penalty
    if not rescaled and model.p < len(rows) - 1 and not np.ptp(model.weights[rows]):
        # Removing a row changes the Hessian by one outer product (the Sherman-Morrison formula).
        whole = solve(model, replace(shape, rho=rho * (1 - 1 / len(rows))))
        curvature = design.gram + np.diag(whole.objective.ridge + whole.objective.pins)
        Z = design.columns.T[rows]
        pull = Z @ np.linalg.inv(curvature) / len(rows)
        residual, slack = (model.y - whole.eta)[rows], 1 - np.vecdot(pull, Z)
        if slack.min() > 1e-7:
            return design.original(whole.theta - pull * (residual / slack)[:, None])
    fits = training_fits(Objective.of(model, shape), shape, np.array([rho]), list(rows[:, None]))
    return np.concatenate(list(fits))
