"""The parts of a figure with sliders: the sliders, the panels, and what is drawn on them."""

from dataclasses import dataclass, field
from math import isclose, isfinite
from typing import Any

import numpy as np

from ..problem.checks import Array

DASHES = {"-": [1, 0], "--": [7, 4], "-.": [8, 3, 2, 3], ":": [2, 3]}


@dataclass(frozen=True)
class Slider:
    """A labelled slider that runs from `low` to `high` by `step`, and begins at `start`."""

    label: str
    low: float
    high: float
    step: float
    start: float

    def __post_init__(self) -> None:
        if not (self.low < self.high and self.step > 0 and isfinite(self.high - self.low)):
            raise ValueError(f"slider {self.label!r} needs finite low < high and a positive step")
        for name, value in (("high", self.high), ("start", self.start)):
            steps = (value - self.low) / self.step
            if not (self.low <= value <= self.high and isclose(steps, round(steps))):
                raise ValueError(f"slider {self.label!r} never stops at {name}={value}")

    def __len__(self) -> int:
        return round((self.high - self.low) / self.step) + 1

    @property
    def values(self) -> list[float]:
        """Where the slider can stop."""
        return [round(self.low + k * self.step, 10) for k in range(len(self))]


@dataclass(frozen=True)
class Axis:
    """An axis with fixed limits; whatever lies beyond is cut off. With no title it is hidden."""

    title: str
    low: float
    high: float

    def __post_init__(self) -> None:
        if not (self.low < self.high and isfinite(self.high - self.low)):
            raise ValueError(f"axis {self.title!r} needs finite limits with low < high")


@dataclass(frozen=True)
class Panel:
    """A pair of axes. Several panels are square, side by side, or stacked on a phone."""

    x: Axis
    y: Axis
    title: str = ""


@dataclass(frozen=True)
class Mark:
    """One thing to draw. Two are equal if only their points and words differ, as a slider moves."""

    kind: str
    name: str
    colour: str
    panel: int
    points: Array = field(compare=False)
    words: str = field(default="", compare=False)
    dash: str = "-"
    shape: str = "circle"


def line(
    name: str, x: Any, y: Any, colour: str = "black", dash: str = "-", *, panel: int = 0
) -> Mark:
    """A line through some points. Colours and dashes are spelt as in matplotlib.

    `name` goes in the legend unless it is empty. Panels are counted from 0.
    """
    if dash not in DASHES:
        raise ValueError(f"dash must be one of {', '.join(map(repr, DASHES))}, not {dash!r}")
    return Mark("line", name, colour, panel, _points(name, x, y), dash=dash)


def region(name: str, x: Any, y: Any, colour: str = "C0", *, panel: int = 0) -> Mark:
    """A shaded polygon with the given corners."""
    return Mark("region", name, colour, panel, _points(name, x, y), shape="square")


def dots(
    name: str, x: Any, y: Any, colour: str = "black", *, square: bool = False, panel: int = 0
) -> Mark:
    """A round or square marker at each point."""
    shape = "square" if square else "circle"
    return Mark("dots", name, colour, panel, _points(name, x, y), shape=shape)


def label(words: str, x: float, y: float, *, panel: int = 0) -> Mark:
    """Some words, centred on a point."""
    return Mark("label", "", "black", panel, _points(words, x, y), words)


def _points(name: str, x: Any, y: Any) -> Array:
    x, y = (np.array(values, float).ravel() for values in (x, y))
    if len(x) != len(y) and 1 not in (len(x), len(y)):
        raise ValueError(f"{name!r} has {len(x)} values of x and {len(y)} of y")
    both = np.broadcast_arrays(x, y)
    if not np.isfinite(both).all():
        raise ValueError(f"x and y of {name!r} must be finite")
    return np.column_stack(both)
