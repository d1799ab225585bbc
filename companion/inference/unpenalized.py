"""Robust intervals from an unpenalized fit, on columns chosen without looking at the responses."""

from dataclasses import replace

import numpy as np

from ..problem.baselines import independent, with_baselines
from ..problem.checks import FitError, listed
from ..problem.intervals import Estimand, Interval
from ..problem.model import Model
from ..solving.fitting import steadied_fit
from ..solving.newton import usual_curvature
from .sandwich import sandwich


def unpenalized_interval(model: Model, level: float, estimand: Estimand, method: str) -> Interval:
    """Small-sample sandwich intervals for the columns.

    A column that earlier ones imply is left out. One that separates the responses, such as a level
    with no claims, has no finite estimate, so its interval is the whole line. Both are reported.
    """
    model = with_baselines(model, model.names)
    if model.p + 1 >= model.n:
        raise FitError(f"{model.p} columns are too many for {model.n} rows; use a larger penalty")
    ordered = sorted(model.names, key=lambda name: name not in model.unpenalized)
    kept = np.isin(model.names, independent(model, ordered))
    pooled = estimand == Estimand.SELECTED and model.factor_terms
    method += "; a level is against its factor's unlisted levels" if pooled else model.baseline_note
    if not kept.all():
        method += f"; leaving out {listed(np.array(model.names)[~kept])} as redundant"
        model = model.select(kept)
    parts = sandwich(steadied_fit(model, None), small_sample=True)
    interval = parts.interval(level).of(model.names)
    lost = parts.fit.penalized & (parts._A_inverse.diagonal()[1:] * usual_curvature(model) > 1e5)
    if lost.any():
        method += f"; no finite estimate for {listed(np.array(model.names)[lost])} (separation)"
    return replace(
        interval,
        estimate=np.where(lost, np.copysign(np.inf, interval.estimate), interval.estimate),
        lower=np.where(lost, -np.inf, interval.lower),
        upper=np.where(lost, np.inf, interval.upper),
        p_values=np.where(lost, 1, interval.p_values),  # type: ignore[arg-type]
        estimand=estimand,
        method=method,
        assumptions=f"many independent {model.unit_name} for each column"
        + ", and that the model's mean is right" * (estimand == Estimand.TRUTH),
    )
