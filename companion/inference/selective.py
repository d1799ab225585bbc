"""Exact inference for the columns that a Gaussian lasso selected: the polyhedral method."""

from dataclasses import replace

import numpy as np

from ..problem.baselines import one_column_for_two_levels
from ..problem.checks import Array, FitError, require_fraction, require_positive
from ..problem.families import GAUSSIAN
from ..problem.intervals import Estimand, Interval
from ..solving.fitting import Fit, solve
from ..solving.tuned import Tuning
from ..solving.uniqueness import gram_of
from . import truncated
from .dispersion import pearson_dispersion
from .requirements import require_fixed_penalty, require_independent_rows


def selective(fit: Fit, *, sigma: float | None = None, level: float = 0.95) -> Interval:
    """Intervals that stay valid given which columns the lasso chose, and with which signs.

    Given that choice, each least-squares coefficient of the selected model is a normal variable
    truncated to a range that can be computed. The estimand is what least squares on the selected
    columns estimates for this X. It is the true coefficient only if no column that matters, and is
    correlated with these, was left out.

    Parameters
    ----------
    fit : Fit
        A Gaussian lasso, standardized or not, whose penalty was fixed in advance.
    sigma : float, optional
        The standard deviation of the noise (in a row of weight 1). With it known, coverage is
        exact. By default it is estimated from least squares on all the columns, which needs at
        least 20 more rows than parameters, and coverage is approximate.
    level : float
        The coverage of each interval.

    Returns
    -------
    Interval
        Over the selected and the unpenalized columns, in column order; empty if there are none.
    """
    fit = _unique_gaussian_lasso(fit)
    require_fraction(level, "level")
    model, noise = fit.model, _noise(fit, sigma)
    active = np.flatnonzero((fit.theta != 0) | fit.objective.free)
    pull = (fit.objective.l1 * np.sign(fit.theta))[active]
    inverse = np.linalg.inv(gram_of(fit.objective, active))
    sd = noise * np.sqrt(inverse.diagonal() / model.weights.sum())
    estimate = fit.theta[active] + inverse @ pull  # least squares on the selected columns
    below, above = _room(fit.theta[active], np.sign(pull), inverse / inverse.diagonal() * sd)
    shown = np.flatnonzero(active > 0)
    ends = np.reshape([truncated.interval(below[j], above[j], level) for j in shown], (-1, 2))
    columns = active[shown] - 1
    lower, upper = (estimate[shown] + sd[shown] * ends.T) / model.design.scale[columns]
    return Interval(
        estimate=estimate[shown] / model.design.scale[columns],
        lower=lower,
        upper=upper,
        p_values=np.array(
            [truncated.p_value(estimate[j] / sd[j], below[j], above[j]) for j in shown]
        ),
        names=tuple(model.names[j] for j in columns),
        level=level,
        estimand=Estimand.SELECTED,
        method="polyhedral method"
        + " with sigma estimated" * (sigma is None)
        + model.baseline_note,
        assumptions="independent normal noise of equal variance, and a penalty fixed in advance",
        guaranteed=fit.tuning == Tuning.FIXED,
        penalty=fit.penalty,
        conditional=True,
    )


def _room(coef: Array, signs: Array, moves: Array) -> tuple[Array, Array]:
    """How far each estimate can fall, and rise, before some lasso coefficient changes sign.

    Column j of `moves` is how all the coefficients move when estimate j rises by one standard
    deviation. The conditions on the unselected columns involve only the residuals, which stay put.
    """
    rates = signs[:, None] * moves
    steps = np.divide(
        np.abs(coef)[:, None], np.abs(rates), out=np.full_like(rates, np.inf), where=rates != 0
    )
    return steps.min(0, where=rates > 0, initial=np.inf), steps.min(
        0, where=rates < 0, initial=np.inf
    )


def _unique_gaussian_lasso(fit: Fit) -> Fit:
    require_fixed_penalty(fit, "selective")
    require_independent_rows(fit.model, "selective", "split")
    if fit.model.family != GAUSSIAN or fit.penalty.name != "lasso":
        raise ValueError(
            f"selective is for the Gaussian lasso, not the {fit.model.family.name} "
            f"{fit.penalty.name}. Use split, which takes any family and penalty."
        )
    if fit.model.encoding and fit.penalty.factors is None:
        fit = replace(solve(one_column_for_two_levels(fit.model), fit.penalty), tuning=fit.tuning)
    if not fit.unique:
        raise FitError(
            "selective needs a unique lasso solution, but columns are collinear; use split"
        )
    return fit


def _noise(fit: Fit, sigma: float | None) -> float:
    if sigma is not None:
        require_positive(sigma, "sigma")
        return float(sigma)
    if fit.model.n_weighted < len(fit.model.terms) + 20:
        raise ValueError("there are too few rows to estimate the noise: give sigma=, or use split")
    return float(np.sqrt(pearson_dispersion(solve(fit.model, None))))
