"""Translate a penalty to and from the settings of other software and textbooks."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..problem.checks import listed, require_positive
from ..problem.model import Model
from ..problem.penalties import Penalty, as_penalty
from .budgets import budget, from_budget

__all__ = ["Settings", "budget", "from_budget", "from_package", "to_package"]


@dataclass(frozen=True)
class _Convention:
    """A package's strength is ``(times * our lam or rho) ** power``."""

    strength: str
    scale: str
    mix: str | int  # the name of its l1_ratio, or the only value that it has
    families: tuple[str, ...] = ("gaussian",)
    times: int = 1
    power: int = 1
    factors: tuple[str, ...] = ()
    standardize: str | None = None


_ALL = ("gaussian", "binomial", "poisson", "gamma", "tweedie")
PACKAGES = {
    "ISLR ridge": _Convention("lam", "lam", 0),
    "ISLR lasso": _Convention("lam", "lam", 1, times=2),
    "glmnet": _Convention(
        "lambda_", "rho", "alpha", _ALL, factors=("penalty_factor",), standardize="standardize"
    ),
    "sklearn.Ridge": _Convention("alpha", "lam", 0),
    "sklearn.Lasso": _Convention("alpha", "rho", 1),
    "sklearn.ElasticNet": _Convention("alpha", "rho", "l1_ratio"),
    "sklearn.LogisticRegression": _Convention("C", "lam", "l1_ratio", ("binomial",), power=-1),
    "sklearn.PoissonRegressor": _Convention("alpha", "rho", 0, ("poisson",)),
    "sklearn.GammaRegressor": _Convention("alpha", "rho", 0, ("gamma",)),
    "sklearn.TweedieRegressor": _Convention("alpha", "rho", 0, ("tweedie",)),
    "statsmodels": _Convention("alpha", "rho", "L1_wt", _ALL),
    "glum": _Convention(
        "alpha", "rho", "l1_ratio", _ALL, factors=("P1", "P2"), standardize="scale_predictors"
    ),
}


@dataclass(frozen=True, repr=False, eq=False)
class Settings(Mapping[str, Any]):
    """Another package's arguments; pass them on with ``**settings``.

    Attributes
    ----------
    package : str
        Whose arguments they are.
    notes : tuple of str
        What else must be done for the two fits to agree.
    """

    package: str
    arguments: dict[str, Any]
    notes: tuple[str, ...]

    def __getitem__(self, name: str) -> Any:
        return self.arguments[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.arguments)

    def __len__(self) -> int:
        return len(self.arguments)

    def __repr__(self) -> str:
        spelling = {"lambda_": "lambda", "penalty_factor": "penalty.factor"}
        shown = ", ".join(f"{spelling.get(k, k)}={self._text(v)}" for k, v in self.items())
        return "; ".join([f"{self.package}({shown})", *self.notes])

    def _text(self, value: Any) -> str:
        in_R = self.package == "glmnet"
        if isinstance(value, bool):
            return str(value).upper() if in_R else str(value)
        if np.ndim(value):
            return ("c({})" if in_R else "[{}]").format(", ".join(map(self._text, value)))
        return repr(value) if isinstance(value, str) else f"{value:.6g}"


@dataclass(frozen=True)
class _Context:
    """What a conversion may need to know about the data. It is asked for only when needed."""

    package: str
    model: Model | None
    given: dict[str, Any]

    def __post_init__(self) -> None:
        if self.package not in PACKAGES:
            raise ValueError(f"package must be one of {', '.join(PACKAGES)}; not {self.package!r}")
        if self.model and any(value is not None for value in self.given.values()):
            raise ValueError("give either model= or n=, sd_y= and family=, not both")
        family = self.model.family.name if self.model else self.given["family"]
        if family not in (None, *PACKAGES[self.package].families):
            raise ValueError(f"{self.package} does not fit the {family!r} family")

    def need(self, name: str, why: str) -> Any:
        if (model := self.model) is not None:
            known = {"n": model.weights.sum(), "sd_y": model.sd_y, "family": model.family.name}
            return known[name]
        if (value := self.given[name]) is None:
            raise ValueError(f"this conversion needs {name}= (or model=): {self.package} {why}")
        if name != "family":
            require_positive(value, name)
        return value

    def rescaled(self, penalty: Penalty, scale: str) -> float:
        """The penalty's strength as a lam or a rho."""
        if penalty.scale == scale:
            return float(penalty.rho_for(1))
        loss = "total" if scale == "lam" else "mean"
        total = self.need("n", f"sets its penalty against the {loss} loss")
        return float(penalty.rho_for(total) * (total if scale == "lam" else 1))

    def ridge_divisor(self, l1_ratio: float) -> float:
        """What the package divides the ridge part of its penalty by."""
        why = "divides the ridge part of a Gaussian penalty by the sd of y (divisor n)"
        if self.package == "glmnet" and l1_ratio < 1 and self.need("family", why) == "gaussian":
            return float(self.need("sd_y", why))
        return 1.0


def to_package(
    penalty: Penalty,
    package: str,
    *,
    model: Model | None = None,
    n: float | None = None,
    sd_y: float | None = None,
    family: str | None = None,
) -> Settings:
    """The settings at which another package minimizes the same objective.

    Parameters
    ----------
    penalty : Penalty
        Ridge, lasso or elastic net.
    package : str
        ``"ISLR ridge"`` or ``"ISLR lasso"`` (the textbook's RSS + lambda times the penalty);
        ``"glmnet"`` (with the Gaussian family named by a string, its default); ``"glum"``;
        ``"statsmodels"`` (`fit_regularized` on `OLS` or `GLM`); or
        ``"sklearn."`` followed by ``Ridge``, ``Lasso``, ``ElasticNet``, ``LogisticRegression``,
        ``PoissonRegressor``, ``GammaRegressor`` or ``TweedieRegressor``.
    model : Model, optional
        Supplies everything that a conversion can need, standardization included.
    n, sd_y, family : optional
        The same facts one by one: the total weight, the standard deviation of y with divisor n,
        and the family. A conversion that needs one and lacks it raises an error.

    Returns
    -------
    Settings
    """
    penalty = as_penalty(penalty)
    context = _Context(package, model, {"n": n, "sd_y": sd_y, "family": family})
    theirs, mix = PACKAGES[package], float(penalty.l1_ratio)
    fits = isinstance(theirs.mix, str) or theirs.mix == mix or not penalty.strength
    if penalty.function or not fits:
        raise ValueError(f"{package} cannot fit the {penalty.name}")
    stretch, factors = mix + (1 - mix) * context.ridge_divisor(mix), _factors(penalty, model)
    value = context.rescaled(penalty, theirs.scale) * stretch * theirs.times
    if package == "glmnet" and factors is not None:  # it rescales the factors to average 1
        value *= factors.mean()
    strength = float(value**theirs.power) if value or theirs.power > 0 else np.inf
    arguments: dict[str, Any] = {theirs.strength: strength}
    if isinstance(theirs.mix, str):
        arguments[theirs.mix] = mix / stretch
    if package == "statsmodels":
        arguments["alpha"] = _statsmodels_alpha(value, factors, model)
    elif factors is not None:
        if not theirs.factors:
            raise ValueError(f"{package} penalizes every column alike, so it cannot take factors")
        arguments |= dict.fromkeys(theirs.factors, factors)
    return Settings(
        package, arguments | _implied(package, model), tuple(_notes(package, mix, model))
    )


def _implied(package: str, model: Model | None) -> dict[str, Any]:
    """The package's arguments that say what the model is, where their defaults could be wrong."""
    implied: dict[str, Any] = {}
    if model is None:
        return implied
    if name := PACKAGES[package].standardize:
        implied[name] = model.standardize
    if not model.intercept and package.startswith(("gl", "sklearn")):
        implied["intercept" if package == "glmnet" else "fit_intercept"] = False
    power = getattr(model.family, "power", None)
    if package == "sklearn.TweedieRegressor":
        implied["power"] = power
    if package == "glum" and (family := model.family.name) != "gaussian":
        implied["family"] = f"tweedie({power})" if family == "tweedie" else family
    return implied


def _notes(package: str, l1_ratio: float, model: Model | None) -> Iterator[str]:
    if package == "statsmodels" and model is None:
        yield "it penalizes a constant column too, so centre the data or pass model="
    if package == "statsmodels" and model and model.intercept:
        yield "put the constant column first"
    if package == "statsmodels" and l1_ratio > 0:
        yield "pass zero_tol=0, or it freezes a coefficient that is zero after one sweep"
    if package == "sklearn.LogisticRegression" and l1_ratio > 0:
        yield "use solver='saga', since liblinear penalizes the intercept"
    if model and model.standardize and not PACKAGES[package].standardize:
        yield "first divide each column by its weighted standard deviation (divisor n)"


def _factors(penalty: Penalty, model: Model | None) -> Any:
    """The penalty's factors with the model's unpenalized columns at zero; None if all are 1."""
    if model is None:
        factors = np.array(penalty.factors or [1], float)
    else:
        factors = penalty.factors_for(model.p) * ~model.exempt
    return None if (factors == 1).all() else factors


def _statsmodels_alpha(value: float, factors: Any, model: Model | None) -> Any:
    """It takes one strength for each column of its design, and the constant's must be zero."""
    alpha = value if factors is None else value * factors
    if model is None:
        return alpha
    if np.ptp(model.weights):
        raise ValueError("the conversion to statsmodels does not cover weights")
    return np.r_[[0.0] * model.intercept, alpha * np.ones(model.p)]


def from_package(
    package: str,
    *,
    model: Model | None = None,
    n: float | None = None,
    sd_y: float | None = None,
    family: str | None = None,
    **settings: Any,
) -> Penalty:
    """The penalty that another package's settings stand for.

    Parameters
    ----------
    package, model, n, sd_y, family
        As for `to_package`.
    **settings
        In the package's own words, as `to_package` returns them. For glmnet these are `lambda_`,
        `alpha` and optionally `penalty_factor`; for the textbook, `lam`. No default is assumed.

    Returns
    -------
    Penalty
    """
    if model and package == "glum" and family == _implied(package, model).get("family"):
        family = None
    context = _Context(package, model, {"n": n, "sd_y": sd_y, "family": family})
    theirs = PACKAGES[package]
    required = [theirs.strength, *([theirs.mix] if isinstance(theirs.mix, str) else [])]
    implied = _implied(package, model)
    if not set(required) <= settings.keys() <= {*required, *theirs.factors, *implied}:
        raise ValueError(
            f"{package} is set by {listed(required)}, but got {listed(list(settings))}"
        )
    if clashes := [name for name, ours in implied.items() if settings.get(name, ours) != ours]:
        raise ValueError(f"the settings {listed(clashes)} disagree with the model")
    value = settings[theirs.strength]
    given: list[Any] = [settings.get(name) for name in theirs.factors]
    if not all(np.array_equal(factors, given[0]) for factors in given):
        raise ValueError(
            f"{listed(theirs.factors)} must be equal, to be one factor for each column"
        )
    factors = given[0] if given else None
    if package == "statsmodels":
        value, factors = _from_statsmodels_alpha(value, model)
    if value != (0 if theirs.power > 0 else np.inf):  # which means no penalty
        require_positive(value, theirs.strength)
    mix = settings[theirs.mix] if isinstance(theirs.mix, str) else theirs.mix
    strength = value if theirs.power == theirs.times == 1 else value**theirs.power / theirs.times
    penalty = Penalty(l1_ratio=mix, factors=factors, **{theirs.scale: strength})
    if package != "glmnet":
        return penalty
    stretch = mix + (1 - mix) / context.ridge_divisor(mix)
    factors = None if factors is None else np.divide(factors, np.mean(factors))
    return replace(penalty, rho=strength * stretch, l1_ratio=mix / stretch, factors=factors)


def _from_statsmodels_alpha(alpha: Any, model: Model | None) -> tuple[Any, Any]:
    constant = bool(model and model.intercept)
    if constant and np.ravel(alpha)[0] != 0:
        raise ValueError("this alpha penalizes statsmodels' constant; an intercept here never is")
    if np.ndim(alpha) == 0:
        return alpha, None
    alpha = np.asarray(alpha, float)[constant:]
    return float(alpha.max()), alpha / (alpha.max() or 1)
