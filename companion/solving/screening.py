"""A lasso on many columns uses few of them: fit the likely ones, then check the rest."""

from dataclasses import replace

import numpy as np

from ..problem.checks import Array
from .newton import FOR_ONE_FIT, Newton, null_fit
from .objective import Objective

SPARE = 100  # columns kept in play beyond those that are needed


class Screened:
    """Newton's method on a working set of columns, chosen again whenever it proves too small."""

    def __init__(self, objective: Objective) -> None:
        model = objective.model
        self.whole = self.part = Newton(model)
        self.used = np.zeros(0, int)
        self.screening = model.p > 4 * SPARE and objective.l1.ndim == 1 and objective.l1.any()

    def minimize(
        self, objective: Objective, start: Array | None = None, tolerance: float = FOR_ONE_FIT
    ) -> Array:
        """As `Newton.minimize`."""
        theta = null_fit(objective.model) if start is None else start
        spare = 0
        while self.screening:
            if len(self.used):
                theta = self._within(objective, theta, tolerance)
            with np.errstate(divide="ignore", invalid="ignore"):
                urgency = np.where(
                    objective.l1 > 0, abs(objective.slope(theta)) / objective.l1, np.inf
                )
            if len(self.used) and np.delete(urgency, self.used).max() <= 1:
                return theta
            spare += SPARE  # so that the rounds must end
            self._choose(np.where(theta != 0, np.inf, urgency), spare)
        return self.whole.minimize(objective, theta, tolerance)

    def _within(self, objective: Objective, start: Array, tolerance: float) -> Array:
        """The minimum with every coefficient outside the working set held at zero."""
        parts = {name: getattr(objective, name)[self.used] for name in ("l1", "ridge", "reach")}
        theta = np.zeros_like(start)
        theta[self.used] = self.part.minimize(
            replace(objective, model=self.part.model, **parts), start[self.used], tolerance
        )
        return theta

    def _choose(self, urgency: Array, spare: int) -> None:
        """Keep the columns in use, and add those whose slope is largest beside their penalty."""
        size = spare + np.isinf(urgency).sum()
        self.screening = 2 * size < len(urgency)
        self.part = self.whole  # lets go of the last set's columns
        if self.screening:
            self.used = np.sort(np.argpartition(-urgency, size)[:size])
            self.part = Newton(self.whole.model.select(self.used[1:] - 1))
