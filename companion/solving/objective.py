"""A model's mean loss plus a penalty, written in the design's coordinates."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from ..problem.checks import Array, FitError
from ..problem.design import with_intercept
from ..problem.model import Model
from ..problem.penalties import Penalty

if TYPE_CHECKING:
    from ..problem.smooth import SmoothFunction


@dataclass(frozen=True, eq=False)
class Objective:
    """``mean loss + sum(l1 |theta|) + sum(ridge theta^2) / 2 + rho P(reach * theta)``.

    P is there only for a smooth penalty. `reach` turns `theta` into what the penalty acts on.
    """

    model: Model
    l1: Array
    ridge: Array
    reach: Array
    rho: Array
    smooth: "SmoothFunction | None"
    floor: Array | float = 0.0  # ridge that `times` adds whatever the strength

    @classmethod
    def of(cls, model: Model, penalty: Penalty) -> "Objective":
        """Translate a penalty into the model's coordinates."""
        design = model.design
        rho = np.asarray(penalty.rho_for(model.weights.sum(-1)))[..., None]
        reach = with_intercept(0, (design.sd if model.standardize else 1) / design.scale)
        reach[..., 1:] *= ~model.exempt
        strength = rho * with_intercept(0, penalty.factors_for(model.p))
        smooth = None
        if penalty.function and rho.any():
            from ..problem.smooth import differentiated

            smooth, strength = differentiated(penalty.function, model.p), 0 * strength
        mix = float(penalty.l1_ratio)
        return cls(
            model, mix * strength * reach, (1 - mix) * strength * reach**2, reach, rho, smooth
        )

    def times(self, rho: float) -> "Objective":
        """The same objective with its penalty multiplied by `rho`."""
        ridge = rho * self.ridge + self.floor
        scaled = replace(self, l1=rho * self.l1, ridge=ridge, rho=rho * self.rho)
        vars(scaled)["empty"] = self.empty
        return scaled

    @cached_property
    def free(self) -> Array:
        """Which coefficients are estimated with no penalty, the intercept among them."""
        return (self.l1 == 0) & (self.ridge == 0) & ~self.empty

    @cached_property
    def empty(self) -> Array:
        """Which of the design's columns are all zeros."""
        design, intercept = self.model.design, self.model.intercept
        return with_intercept(not intercept, (design.sd == 0) & (intercept | (design.mean == 0)))

    @property
    def pins(self) -> Array:
        """Curvature that holds at zero any coefficient that appears nowhere in the objective."""
        absent = self.reach == 0 if self.smooth else self.ridge == 0
        return (self.empty & absent).astype(float)

    def linear_predictor(self, theta: Array) -> Array:
        """Eta for each row, offset included."""
        eta = self.model.design.combine(theta)
        return eta if self.model.offset is None else eta + self.model.offset

    def value(self, theta: Array, eta: Array) -> Array:
        """The objective at `theta`, whose linear predictor is `eta`."""
        model = self.model
        total = np.vecdot(model.design.share, model.family.loss(model.y, eta))
        total += (self.l1 * np.abs(theta) + self.ridge * theta**2 / 2).sum(-1)
        if self.smooth:
            total += self.rho[..., 0] * self.smooth.derivative(0, (self.reach * theta)[..., 1:])
        return total

    def pull(self, theta: Array) -> Array:
        """The gradient of the differentiable part of the penalty."""
        if not self.smooth:
            return self.ridge * theta
        gradient = self.smooth.derivative(1, (self.reach * theta)[..., 1:])
        return self.rho * self.reach * with_intercept(0, gradient)

    def smooth_curvature(self, theta: Array) -> Array:
        """The Hessian of ``rho P``, which is zero unless the penalty is a smooth function."""
        curvature = np.zeros(theta.shape + theta.shape[-1:])
        if self.smooth:
            curvature[..., 1:, 1:] = self.smooth.derivative(2, (self.reach * theta)[..., 1:])
            curvature *= (self.rho * self.reach)[..., :, None] * self.reach[..., None, :]
            if not np.isfinite(curvature).all():
                raise FitError(
                    "the penalty's function is not twice differentiable at the fit or at 0"
                )
        return curvature

    def slope(self, theta: Array) -> Array:
        """The mean score minus the penalty's pull: what an l1 penalty has to balance."""
        score, _ = self.model.family.derivatives(self.model.y, self.linear_predictor(theta))
        return self.model.design.average(score) - self.pull(theta)


def kkt_gap(slope: Array, l1: Array, theta: Array) -> Array:
    """The largest violation of the conditions for a minimum."""
    violation = np.abs(slope)
    violation -= l1
    # A coefficient that is not zero needs a slope equal to its penalty, and of its own sign.
    used = theta != 0
    violation[used] = np.abs(slope[used] - np.copysign(l1[used], theta[used]))
    return violation.max(-1, initial=0)
