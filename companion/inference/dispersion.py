"""The textbook estimate of how noisy the responses are."""

import numpy as np

from ..problem.checks import Array, FitError
from ..solving.fitting import Fit


def residual_df(fit: Fit) -> Array:
    """Rows minus parameters."""
    df = np.count_nonzero(fit.model.weights, axis=-1) - len(fit.model.terms)
    if np.any(df < 1):
        raise FitError("the noise cannot be estimated without more rows than parameters")
    return np.asarray(df)


def pearson_dispersion(fit: Fit, df: float | None = None) -> Array:
    """The sum of squared Pearson residuals over `df`, which defaults to `residual_df`."""
    model = fit.model
    mu = model.family.mean(fit.eta)
    total = np.vecdot(model.weights, (model.y - mu) ** 2 / model.family.variance(mu))
    return total / (residual_df(fit) if df is None else df)
