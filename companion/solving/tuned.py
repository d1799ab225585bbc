"""Remember that a penalty was chosen by looking at the responses. Inference needs to know."""

from enum import Enum, auto
from typing import Any

import numpy as np

from ..problem.checks import Array
from ..problem.model import Model


class Tuning(Enum):
    """Where a fit's penalty came from."""

    FIXED = auto()
    SAME_ROWS = auto()
    IGNORED = auto()  # tuned on the same rows, then passed through `naive.as_if_fixed`


class Tuned(float):
    """A strength that remembers the responses it was chosen on, even if rescaled or rounded."""

    y: Array = np.zeros(0)  # for a copy made as type(x)(value), which `statistics.mean` does

    @classmethod
    def on(cls, y: Array, strength: Any) -> Any:
        """Mark a float as chosen by looking at `y`; leave anything else as it is."""
        if not isinstance(strength, float):
            return strength
        tuned = cls(strength)
        tuned.y = y
        return tuned

    def __mul__(self, other: Any) -> Any:
        return Tuned.on(self.y, float(self) * other)

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> Any:
        return Tuned.on(self.y, float(self) / other)

    def __round__(self, digits: Any = None) -> Any:
        return Tuned.on(self.y, round(float(self), digits))


def tuning_of(model: Model, *strengths: Any) -> Tuning:
    """Whether any of the strengths was chosen by looking at this model's responses."""
    seen = any(isinstance(s, Tuned) and np.array_equal(s.y, model.y) for s in strengths)
    return Tuning.SAME_ROWS if seen else Tuning.FIXED
