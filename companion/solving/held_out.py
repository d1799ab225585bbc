"""Fit without each fold, and measure its error under the fit that did not see it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..problem.checks import Array, FitError
from ..problem.families import Family
from ..problem.model import Model
from ..problem.penalties import Penalty
from .fitting import steadied
from .newton import batch_size
from .objective import Objective
from .sweep import by_newton, has_shortcut, shortcut, sweep
from .training import TrainingSets
from .uniqueness import require_identified

MOST_LOGIT = np.log((1 - 1e-5) / 1e-5)  # probabilities are kept this far from 0 and 1, as in glmnet


def training_fits(
    unit: Objective, shape: Penalty, rhos: Array, folds: list[Array]
) -> Iterator[Array]:
    """For each fold, the intercept and coefficients fitted without it, at decreasing `rhos`."""
    from tqdm import tqdm

    model, quick = unit.model, has_shortcut(unit, rhos, whole=False)
    size = _group_size(model, len(rhos), len(folds), quick=quick)
    groups = range(0, len(folds), size)
    for first in groups if len(groups) == 1 else tqdm(groups, delay=2, leave=False):
        group = folds[first : first + size]
        found = _from_grams(unit, rhos, group) if quick else _together(model, shape, rhos, group)
        for rows, parameters in zip(group, found, strict=True):
            yield _alone(model, shape, rhos, rows) if parameters is None else parameters


def fold_errors(unit: Objective, shape: Penalty, rhos: Array, folds: list[Array]) -> Array:
    """Each fold's mean deviance, as ``[fold, rho]``."""
    fits = zip(folds, training_fits(unit, shape, rhos, folds), strict=True)
    return np.array([held_out_deviance(unit.model, rows, parameters) for rows, parameters in fits])


def scoring_deviance(family: Family, y: Array, eta: Array) -> Array:
    """The unit deviance, but with no probability taken to be certain."""
    return family.deviance(
        y, eta.clip(-MOST_LOGIT, MOST_LOGIT) if family.name == "binomial" else eta
    )


def held_out_deviance(model: Model, rows: Array, parameters: Array) -> Array:
    """The weighted mean deviance of some rows, for each row of intercept and coefficients."""
    total = np.zeros(len(parameters))
    for first in range(0, len(rows), 1024):
        block = rows[first : first + 1024]
        eta = parameters[:, :1] + parameters[:, 1:] @ model._rows(block).T
        if model.offset is not None:
            eta += model.offset[block]
        with np.errstate(over="ignore", invalid="ignore"):
            total += scoring_deviance(model.family, model.y[block], eta) @ model.weights[block]
    return np.where(np.isnan(total), np.inf, total) / model.weights[rows].sum()


def _group_size(model: Model, penalties: int, folds: int, *, quick: bool) -> int:
    """How many folds to solve side by side, within a modest amount of memory."""
    if not quick:
        return batch_size(model.n, model.p)
    side = min(model.n, model.p) + 10
    room = side * max(side, penalties) + model.n * min(1, 1000 / folds) / 2
    return max(1, int(1_000_000 / room))


def _without(model: Model, group: list[Array]) -> Array:
    """For each fold, the model's weights with that fold's set to zero."""
    weights = np.tile(model.weights, (len(group), 1))
    for row, rows in zip(weights, group, strict=True):
        row[rows] = 0
    return weights


def _from_grams(unit: Objective, rhos: Array, group: list[Array]) -> Iterator[Array | None]:
    model, rows = unit.model, np.concatenate(group)
    if model.p > model.n or 2 * len(rows) > model.n:
        sets = TrainingSets(unit, _without(model, group), model.y)
    else:
        fold = np.repeat(np.arange(len(group)), list(map(len, group)))
        kept = fold != np.arange(len(group))[:, None]
        sets = TrainingSets(unit, kept * model.weights[rows], model.y, rows)
    for thetas in shortcut(sets, rhos):
        yield None if thetas is None else model.design.original(thetas)


def _together(model: Model, shape: Penalty, rhos: Array, group: list[Array]) -> Any:
    """Small problems go through Newton's method as one batch, with held-out rows at weight 0."""
    if len(group) > 1:
        batch = model._reweighted(_without(model, group), model.y)
        try:
            return _parameters(Objective.of(batch, shape), shape, rhos).swapaxes(0, 1)
        except FitError:
            pass
    return [None] * len(group)


def _alone(model: Model, shape: Penalty, rhos: Array, rows: Array) -> Array:
    training = model.take(np.delete(np.arange(model.n), rows))
    unit = Objective.of(training, shape)
    try:
        return _parameters(unit, shape, rhos)
    except FitError:
        try:
            return training.design.original(by_newton(steadied(unit), rhos))
        except FitError as error:
            raise FitError(f"without the fold that holds row {rows[0]}, {error}") from error


def _parameters(unit: Objective, shape: Penalty, rhos: Array) -> Array:
    require_identified(unit.times(rhos[-1]), shape.factors_for(unit.model.p))
    return unit.model.design.original(np.moveaxis(sweep(unit, rhos), -2, 0))
