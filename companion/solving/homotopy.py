"""Follow the Gaussian lasso path from knot to knot, for several training sets side by side.

Between knots the coefficients are ``level - rho * rate`` and the residual correlations are
``left + rho * drift``. At a knot one column enters or leaves, which changes the inverse of the
active columns' Gram matrix by one term ``w w' / pivot``, and all four vectors by multiples of w.
Every step opens a new slot, and the inverse is kept as the list of its terms.
"""

from collections.abc import Iterator

import numpy as np

from ..problem.checks import Array
from .training import TrainingSets

PANEL = 40  # columns


class _Slots:
    """The steps taken so far, and the columns that they brought in."""

    def __init__(self, sets: TrainingSets, room: int) -> None:
        K, self.sets = len(sets.weights), sets
        self.each, self.Z = np.arange(K), sets.unit.model.design.columns
        if sets.wide:  # BLAS multiplies narrow panels where they lie, but copies a wide matrix
            panels = np.pad(self.Z, ((0, -len(self.Z) % PANEL), (0, 0)))
            self.panels = panels.reshape(-1, PANEL, self.Z.shape[1]).mT.copy()
        self.column = np.zeros((K, room), int)
        self.knot, self.inverse_pivot, self.c, self.sign = np.zeros((4, K, room))
        self.level, self.rate, self.w = np.zeros((3, K, room, room))
        # The column's row of G, or with wide data the column itself.
        self.stored = np.zeros((K, room, min(self.Z.shape) if sets.wide else len(self.Z)))

    def open(self, t: int, columns: Array) -> Array:
        """Put a column in slot t; return its Gram entries with the slots up to t."""
        self.column[:, t], self.c[:, t] = columns, self.sets.c[self.each, columns]
        if not self.sets.wide:
            self.stored[:, t] = self.sets.G[self.each, columns]
            return self.stored[self.each, : t + 1, columns]
        self.stored[:, t] = self.Z[columns] * self.sets.shares
        return (self.stored[:, : t + 1] @ self.Z[columns, :, None])[..., 0]

    def gram_times(self, w: Array) -> Array:
        """G times a combination of the slots' columns."""
        product = (w[:, None] @ self.stored[:, : w.shape[1]])[:, 0]
        if not self.sets.wide:
            return product
        return (product @ self.panels).swapaxes(0, 1).reshape(len(w), -1)[:, : len(self.Z)]

    def inverse_times(self, vector: Array) -> Array:
        """The inverse Gram matrix of the active columns, times a vector over the slots."""
        t = vector.shape[1]
        terms = self.w[:, :t, :t]
        return ((terms @ vector[..., None]).mT * self.inverse_pivot[:, None, :t] @ terms)[:, 0]


@np.errstate(divide="ignore", invalid="ignore", over="ignore")
def _follow(sets: TrainingSets, lowest: float) -> tuple[_Slots, int]:
    """Take steps until every path is below `lowest`, or the room for steps runs out."""
    room = 2 * min(sets.unit.model.p, sets.unit.model.n) + 20
    slots, free = _Slots(sets, room), np.flatnonzero(sets.unit.free)
    each, bound = slots.each, np.where(sets.l1 > 0, sets.l1, 1)
    least_gain = 1e-9 * bound
    left, drift = sets.c.copy(), np.zeros_like(bound)
    level, rate = np.zeros((2, len(each), room))
    alive, rho = np.zeros(level.shape, bool), np.full(len(each), np.inf)
    for t in range(room):
        s = slice(t + 1)
        if t < len(free):  # the unpenalized columns go in first, and stay
            column, leaving, slot = np.full_like(each, free[t]), each < 0, each * 0
        else:
            gain = np.copysign(bound, left) - drift
            entries = left / gain
            entries[np.abs(gain) < least_gain] = 0  # it keeps pace, as a duplicate does
            exits = np.where(slots.sign[:, s] * rate[:, s] < 0, level[:, s] / rate[:, s], 0)
            column, slot = entries.argmax(1), exits.argmax(1)
            leaving = exits[each, slot] > entries[each, column]
            rho = np.minimum(rho, np.maximum(exits[each, slot], entries[each, column]))
        going, slots.knot[:, t] = rho > lowest * (1 + 1e-10), rho
        if not going.any():
            return slots, t
        leaving &= going
        entering = going & ~leaving
        gram = slots.open(t, column)
        vector = -gram * entering[:, None]
        vector[each, slot] += leaving
        w = slots.inverse_times(vector) * alive[:, s]
        w[:, t] = alive[:, t] = entering
        pivot = np.where(leaving, -w[each, slot], np.vecdot(w, gram))
        slots.w[:, t, s], slots.inverse_pivot[:, t] = w, np.where(going, 1 / pivot, 0)
        slots.sign[:, t] = entering * np.sign(left[each, column]) * sets.l1[each, column]
        along = slots.inverse_pivot[:, t, None] * w
        to_level = np.vecdot(along, slots.c[:, s])[:, None]
        to_rate = np.vecdot(along, slots.sign[:, s])[:, None]
        change = slots.gram_times(w)
        left -= to_level * change
        drift += to_rate * change
        gone = each[leaving], slot[leaving]
        alive[gone], slots.sign[gone] = False, 0
        slots.level[:, t, s] = level[:, s] = (level[:, s] + to_level * w) * alive[:, s]
        slots.rate[:, t, s] = rate[:, s] = (rate[:, s] + to_rate * w) * alive[:, s]
    return slots, room


def lasso_thetas(sets: TrainingSets, rhos: Array) -> Iterator[Array]:
    """Each training set's solutions at the decreasing `rhos`. The caller must verify them."""
    slots, steps = _follow(sets, rhos[-1])
    for k in slots.each:
        thetas = np.zeros((len(rhos), sets.c.shape[1]))
        last = np.searchsorted(-slots.knot[k, :steps], -rhos * (1 + 1e-10)) - 1
        level = slots.level[k, last, :steps] * (last >= 0)[:, None]
        values = level - rhos[:, None] * slots.rate[k, last, :steps]
        row, slot = np.nonzero((level != 0) & (np.abs(values) > 1e-11 * np.abs(level)))
        thetas[row, slots.column[k, slot]] = values[row, slot]
        yield thetas
