"""A population's penalized target, and the limit that the sandwich theorem gives there."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..problem.checks import Array
from ..problem.families import Family
from ..problem.results import table
from ..solving.fitting import solve
from .matrices import Matrices
from .requirements import require_smooth

if TYPE_CHECKING:
    import pandas as pd

    from .population import Population


@dataclass(frozen=True, repr=False, eq=False)
class Target(Matrices):
    """A population's penalized target, and the sandwich theorem's matrices there."""

    population: "Population"

    @property
    def parameters(self) -> Array:
        """The target's intercept, if there is one, followed by its coefficients."""
        return self.fit.parameters

    @property
    def intercept(self) -> float:
        """The target's intercept; zero if there is none."""
        return float(self.fit.intercept)

    @property
    def coef(self) -> Array:
        """The target's coefficients."""
        return self.fit.coef

    @cached_property
    def _Omega(self) -> Array:
        require_smooth(self.fit, "the sandwich theorem")
        population, standardize = self.population, self.fit.model.standardize
        model = population._idealized([population.coef, self.coef], standardize)
        ideal = Matrices(solve(model, self.fit.penalty))
        design, family = model.design, model.family
        # The law of total variance: noise in y given x, plus the variation between rows' means.
        fitted = family.mean(ideal.fit.eta)
        noise = population._dispersion_at(model.y) * family.variance(model.y)
        Omega = design.average_outer(noise * _score_per_unit_y(family, fitted) ** 2)
        if population.fixed_design:
            return Omega
        psi = ideal._psi()
        Omega += (psi * design.share) @ psi.T
        if standardize and population.X is None:  # the rule is not exact for fourth moments
            squares = (model.X / design.sd).T ** 2 - 1
            exact = 2 * (population.covariance / np.outer(design.sd, design.sd)) ** 2
            missed = exact - (squares * design.share) @ squares.T
            Omega += ideal._scale_effect @ missed @ ideal._scale_effect.T
        return Omega

    @property
    def limit_covariance(self) -> Array:
        """``inv(A) @ Omega @ inv(A)``: n times the covariance of a fit, as n grows."""
        return self._in_units(self._A_inverse @ self._Omega @ self._A_inverse, inverse=True)

    @property
    def caption(self) -> str:
        """Which penalty this is the target of."""
        return f"Penalized target under {self.fit.penalty if self.fit.penalized else 'no penalty'}"

    def to_frame(self) -> "pd.DataFrame":
        """The true parameters beside the target; rounding error is shown as zero."""
        columns = {"truth": self.population.parameters, "target": self.parameters.round(12)}
        return table(columns, list(self.fit.model.terms))


def _score_per_unit_y(family: Family, mu: Array) -> Array:
    """The score is this times ``y - mu``; it is 1 under a canonical link."""
    variance = family.variance(mu)
    return np.divide(family.mean_slope(mu), variance, out=np.ones_like(mu), where=variance > 0)
