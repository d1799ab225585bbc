"""What an interval was trying to cover, which only a simulation can know."""

from dataclasses import dataclass, field

import numpy as np

from ..problem.checks import Array, listed
from ..problem.intervals import Estimand, Interval
from ..problem.model import Model
from ..problem.penalties import Penalty, as_penalty
from ..solving.fitting import solve
from .population import Population
from .study import short_name

COEFFICIENTS = ("target", "truth", "selected")
PREDICTIONS = ("prediction", "mean", "future")


@dataclass
class Oracle:
    """Knows the population, and remembers the targets that it has computed."""

    population: Population
    known: dict[tuple[Penalty | None, bool, bytes], Array] = field(default_factory=dict)

    def values(
        self, estimand: Estimand | str, model: Model, interval: Interval, rng: np.random.Generator
    ) -> Array:
        """The estimand's value for each entry of an interval computed from this sample."""
        key, population = short_name(estimand), self.population
        allowed = COEFFICIENTS if interval.rows is None else PREDICTIONS
        if key not in allowed:
            raise ValueError(
                f"these intervals can be scored against {listed(allowed)}, not {key!r}"
            )
        if interval.rows is not None:
            if key == "prediction":
                target = self._target(model, interval)
                return model.family.mean(target[0] + interval.rows @ target[1:])
            return (
                population.mean(interval.rows)
                if key == "mean"
                else population.responses(interval.rows, rng)
            )
        places = {name: j for j, name in enumerate(("intercept", *population.names))}
        if unknown := [name for name in interval.names if name not in places]:
            raise ValueError(f"the interval names {listed(unknown)}, which the population lacks")
        entries = np.array([places[name] for name in interval.names], int)
        if key == "truth":
            return np.r_[population.intercept or 0, population.coef][entries]
        if key == "target" and interval.conditional:  # the penalized fit to the true means
            fit = solve(model._with(y=population.mean(model.X)), interval.penalty)
            return np.r_[fit.intercept, fit.coef][entries]
        if key == "target":
            return self._target(model, interval)[entries]
        columns = np.sort(entries[entries > 0]) - 1
        if not len(entries):
            return np.zeros(0)
        if interval.conditional:  # project the true means on the sample's X
            fit = solve(model._with(y=population.mean(model.X)).select(columns), None)
            return self._padded(fit.intercept, fit.coef, columns)[entries]
        return self._solved(None, columns, standardize=False)[entries]

    def _target(self, model: Model, interval: Interval) -> Array:
        penalty = as_penalty(interval.penalty).as_rho(model.n)
        return self._solved(penalty, np.arange(len(self.population.coef)), model.standardize)

    def _solved(self, penalty: Penalty | None, columns: Array, standardize: bool) -> Array:
        key = (penalty, standardize, columns.tobytes())
        if key not in self.known:
            if len(self.known) >= 1000:
                self.known.clear()
            fit = self.population._fit(penalty, standardize, columns)
            self.known[key] = self._padded(fit.intercept, fit.coef, columns)
        return self.known[key]

    def _padded(self, intercept: float, coef: Array, columns: Array) -> Array:
        parameters = np.zeros(1 + len(self.population.coef))
        parameters[0], parameters[1 + columns] = intercept, coef
        return parameters
