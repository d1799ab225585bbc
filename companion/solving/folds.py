"""Split rows into folds, and measure each fold's error under the fit that did not see it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..problem.checks import Array, FitError, Seed, as_labels, generator, require_count
from ..problem.families import Family
from ..problem.model import Model
from ..problem.penalties import Penalty
from .fitting import Fit, solve, steadied
from .newton import batch_size
from .objective import Objective
from .spectrum import residuals_and_slack
from .sweep import by_newton, decomposed, has_shortcut, shortcut, sweep
from .training import TrainingSets
from .uniqueness import require_identified

MOST_LOGIT = np.log((1 - 1e-5) / 1e-5)  # probabilities are kept this far from 0 and 1, as in glmnet


def unit_labels(model: Model) -> Array:
    """Number the independent units (clusters, or else rows); a row without weight gets -1."""
    labels, used = np.full(model.n, -1), model.weights > 0
    if model.clusters is None:
        labels[used] = np.arange(used.sum())
    else:
        labels[used] = np.unique(model.clusters[used], return_inverse=True)[1]
    return labels


def rows_by_label(labels: Array) -> list[Array]:
    """The positions of the rows with each label from 0 up, skipping labels that have none."""
    order = np.argsort(labels, kind="stable")[(labels < 0).sum() :]
    return np.split(order, 1 + np.flatnonzero(np.diff(labels[order])))


def fold_labels(model: Model, folds: Any, rng: Seed | None) -> Array:
    """Each row's fold. Random folds are as equal as possible, and keep clusters whole."""
    units = unit_labels(model)
    if isinstance(folds, str):
        if folds not in ("loo", "gcv"):
            raise ValueError(
                f"folds must be a count, a label for each row, 'loo' or 'gcv', not {folds!r}"
            )
        labels = units
    elif np.ndim(folds) == 0:
        require_count(folds, "folds", 2)
        if folds > units.max() + 1:
            raise ValueError(
                f"folds is {folds}, but there are only {units.max() + 1} rows or clusters"
            )
        labels = generator(rng).permutation(units.max() + 1)[units] % folds
    else:
        model.require_same_index(folds, "folds")
        labels = as_labels(folds, "folds", model.n)
        if (
            model.clusters is not None
            and np.unique(np.c_[units, labels][units >= 0], axis=0).shape[0] > model.units
        ):
            raise ValueError("folds puts rows of one cluster in different folds, which leaks")
    if np.ptp(labels[units >= 0]) == 0:
        raise ValueError("folds must divide the rows into at least two groups")
    return np.where(units >= 0, labels, -1)


def ridge_shortcut(unit: Objective, rhos: Array, *, left_out: bool) -> Array:
    """Each row's squared leave-one-out (or generalized) error; NaN where accuracy is in doubt."""
    spectrum, share = decomposed(TrainingSets.whole(unit), rhos), unit.model.design.share
    residual, slack = residuals_and_slack(spectrum, rhos, left_out=left_out)
    if not (used := share > 0).all():
        residual, slack = residual[used], slack[used]
    slack = slack if left_out else slack.mean(0, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.square(np.divide(residual, slack, out=residual), out=residual)
        errors /= share[used, None]
    sound = spectrum.accurate(rhos) & (spectrum.sets.wide | (slack[:, -1] > 1e-7))
    errors[np.broadcast_to(~sound, len(errors))] = np.nan
    return errors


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


def leave_one_out(fit: Fit) -> Array:
    """A Gaussian ridge fit's intercept and coefficients without each row in turn, at its rho."""
    model, design = fit.model, fit.model.design
    rho, shape = fit.penalty.rho_for(model.weights.sum()), replace(fit.penalty, lam=None, rho=1.0)
    rows = np.flatnonzero(model.weights)
    if (
        not (model.standardize and rho)
        and model.p < len(rows) - 1
        and not np.ptp(model.weights[rows])
    ):
        # Removing a row changes the Hessian by one outer product (the Sherman-Morrison formula).
        whole = solve(model, replace(shape, rho=rho * (1 - 1 / len(rows))))
        curvature = design.gram + np.diag(whole.objective.ridge + whole.objective.pins)
        Z = design.columns.T[rows]
        pull = Z @ np.linalg.inv(curvature) / len(rows)
        residual, slack = (
            (model.y - whole.objective.linear_predictor(whole.theta))[rows],
            1 - np.vecdot(pull, Z),
        )
        if slack.min() > 1e-7:
            return design.original(whole.theta - pull * (residual / slack)[:, None])
    fits = training_fits(Objective.of(model, shape), shape, np.array([rho]), list(rows[:, None]))
    return np.concatenate(list(fits))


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
