"""Split rows into folds, keeping clusters whole."""

from typing import Any

import numpy as np

from ..problem.checks import Array, Seed, as_labels, generator, require_count
from ..problem.model import Model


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
