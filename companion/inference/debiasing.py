"""Back to the true coefficients: undo the penalty's pull with one Newton step."""

from dataclasses import replace

import numpy as np

from ..problem.baselines import with_baselines
from ..problem.checks import Array, FitError, listed
from ..problem.design import Design
from ..problem.intervals import Estimand, Interval
from ..problem.model import MOST_UNKNOWNS
from ..problem.penalties import as_penalty
from ..solving.fitting import Fit
from ..solving.objective import Objective
from ..solving.quadratic import Hessian, minimize_quadratic
from ..solving.uniqueness import require_identified
from .requirements import require_fit, require_independent_rows
from .sandwich import sandwich

NODEWISE = 0.5  # the nodewise penalty, over sqrt(log(p) / n) times the residual's sd


def debias(fit: Fit, *, level: float = 0.95) -> Interval:
    """Intervals for the true coefficients, from a lasso, elastic-net or ridge fit.

    The estimate is the fit plus ``inv(J)`` times the mean score: one Newton step on the
    unpenalized loss. For the Gaussian family that is least squares. For the others, the bias
    falls from order rho to order rho squared.

    With fewer than two rows for each column, ``inv(J)`` is too noisy or does not exist. For a lasso
    or elastic net, its rows are then approximated by a lasso of each column on the others, always
    on the standardized scale, and the step is divided by one minus the fit's nonzero parameters
    over n. That leaves a bias which is negligible only if few true coefficients are nonzero and no
    column is nearly explained by others. Either way the standard errors allow unequal variances.

    Parameters
    ----------
    fit : Fit
        Its penalty may have been tuned: the method needs it to be small, not fixed in advance. At
        most 5,000 columns.
    level : float
        The coverage of each interval.

    Returns
    -------
    Interval
        Over all the columns, selected or not.
    """
    require_fit(fit)
    model = fit.model
    wide = bool(fit.objective.l1.any() and model.n_weighted < 2 * model.p)
    if model.encoding:  # only contrasts between a factor's levels can be estimated
        fit = _in_contrasts(fit, wide=wide)
        model = fit.model
    if model.p > MOST_UNKNOWNS:
        raise ValueError(f"debias takes at most {MOST_UNKNOWNS} columns, not {model.p}; use split")
    if (constant := fit.objective.empty[1:]).any():
        raise FitError(
            f"{listed(np.array(model.names)[constant])} never varies, so no data reveal its effect"
        )
    if wide:
        return _nodewise(fit, level)
    free = Objective.of(model, as_penalty(None))
    try:
        require_identified(free, np.zeros(model.p))
    except FitError as error:
        raise FitError(
            f"debias cannot invert J, since with no penalty {error} For p > n, debias a lasso."
        ) from error
    curvature = model.family.derivatives(model.y, free.linear_predictor(fit.theta))[1]
    hessian = Hessian(model.design.average_outer(curvature))
    theta = fit.theta + hessian.solve(free.pins, free.slope(fit.theta), ~free.empty)
    interval = sandwich(Fit(model, as_penalty(None), free, theta), small_sample=True).interval(
        level
    )
    small = (
        "" if model.family.name == "gaussian" else "a penalty small enough for one step to undo, "
    )
    assumptions = (
        f"{small}many independent rows for each column, and that the model's mean is right"
    )
    return replace(
        interval.of(model.names),
        method="one-step correction" + model.baseline_note,
        assumptions=assumptions,
        penalty=fit.penalty,
    )


def _in_contrasts(fit: Fit, *, wide: bool) -> Fit:
    """The same fitted values, from a model in which each factor has a baseline level."""
    model = fit.model
    free = [name for levels in model.factor_terms for name in levels] if wide else model.names
    reduced = with_baselines(model, [name for name in free if name in model.names])
    kept = np.r_[True, np.isin(model.names, reduced.names)]
    among = kept & np.r_[True, np.isin(model.names, free)]
    dropped = model.design.combine(fit.theta * ~kept)  # which the kept levels can make up exactly
    theta = np.array(fit.theta)
    theta[among] += np.linalg.lstsq(model.design.columns[among].T, dropped)[0].round(14)
    return Fit(reduced, fit.penalty, Objective.of(reduced, as_penalty(None)), theta[kept])


def _nodewise(fit: Fit, level: float) -> Interval:
    model = fit.model
    require_independent_rows(model, "debias with so many columns", "split")
    n, used = model.n_weighted, np.count_nonzero(fit.theta)
    if used > 0.75 * n:
        raise FitError(
            f"the fit uses {used} parameters for {n} rows, leaving too little to measure the "
            "noise; use a larger penalty"
        )
    score, curvature = model.family.derivatives(model.y, fit.eta)
    # Weighted by the curvature, and scaled, the columns' Gram matrix is J with a unit diagonal.
    design = Design.of(model.X, model.weights * curvature, model.intercept)
    Z, J = design.columns[1:], design.gram[1:, 1:]
    rho = NODEWISE * np.sqrt(np.log(max(model.p, 2)) / n)
    blocks = np.array_split(np.arange(model.p), -(-model.p // 256))
    residuals = np.concatenate([_unexplained(J, rho, columns) @ Z for columns in blocks])
    residuals *= model.weights / np.vecdot(residuals * (model.weights * curvature), Z)[:, None]
    terms = residuals * score
    shrunk = 1 - used / n  # the fit has absorbed this much of its own residuals
    return Interval.wald(
        fit.coef + terms.sum(1) / design.scale / shrunk,
        np.sqrt(np.vecdot(terms, terms)) / design.scale / shrunk,
        level,
        names=model.names,
        estimand=Estimand.TRUTH,
        method="debiased lasso" + model.baseline_note,
        assumptions="a right model, far fewer than sqrt(n) / log(p) nonzero coefficients, and "
        "no strongly correlated columns",
        penalty=fit.penalty,
    )


def _unexplained(J: Array, rho: float, columns: Array) -> Array:
    """For each of the columns, the combination "itself, less its lasso on all the others"."""
    itself = np.arange(len(J)) == columns[:, None]
    hessian, coef = Hessian(J), np.zeros(itself.shape)
    for share in (2, 1):  # a first, coarser fit measures how much of the column is left
        spread = np.sqrt(np.vecdot(hessian.times(itself - coef), itself - coef))[:, None]
        l1 = np.where(itself, 1e9, share * rho * spread)
        coef = minimize_quadratic(hessian, 0 * coef, l1, hessian.times(itself - coef), coef)
    return itself - coef
