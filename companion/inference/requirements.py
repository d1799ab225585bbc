"""What a method's guarantee needs. Each refusal names a method that does apply."""

from ..problem.model import Model
from ..solving.fitting import Fit
from ..solving.tuned import Tuning

AFTER_TUNING = "Use split, which tunes on some rows and infers on the others."
AFTER_LASSO = "Use selective or split for the selected model, or debias for the true coefficients."


def require_fit(fit: Fit) -> None:
    """Say how to get a fit, to a caller who passed something else."""
    if not isinstance(fit, Fit):
        raise TypeError(
            f"fit must be the result of fit(model, penalty), not a {type(fit).__name__}"
        )


def require_fixed_penalty(fit: Fit, method: str, instead: str = AFTER_TUNING) -> None:
    """Refuse a fit whose penalty was tuned on its own rows."""
    require_fit(fit)
    if fit.tuning == Tuning.SAME_ROWS:
        raise ValueError(
            f"{method} needs a penalty fixed in advance, but this one was tuned on the same rows. "
            + instead
        )


def require_smooth(fit: Fit, method: str, instead: str = AFTER_LASSO) -> None:
    """Refuse a fit whose penalty has a corner at zero."""
    if fit.objective.l1.any():
        raise ValueError(
            f"{method} does not apply to the {fit.penalty.name}: its penalty is not differentiable "
            "at zero, so an estimate can be exactly zero and is not approximately normal. "
            + instead
        )


def require_independent_rows(model: Model, method: str, instead: str) -> None:
    """Refuse a model with clusters."""
    if model.clusters is not None:
        raise ValueError(
            f"{method} needs independent rows, but the model has clusters. Use {instead}."
        )
