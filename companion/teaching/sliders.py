"""Figures with sliders. Every position is computed in advance, so they move without a kernel."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod
from typing import Any

from .marks import Axis, Mark, Panel, Slider, dots, label, line, region
from .vegalite import specification

__all__ = ["Axis", "Panel", "Slider", "dots", "figure", "label", "line", "region"]

MIME_TYPE = "application/vnd.vegalite.v5+json"
MOST_POSITIONS = 1000


@dataclass(frozen=True, repr=False)
class MovingFigure:
    """A figure with sliders, which JupyterLab and the course's site can draw.

    Attributes
    ----------
    spec : dict
        Its Vega-Lite specification, with the data for every position.
    """

    spec: dict[str, Any]

    def __repr__(self) -> str:
        return f"{self.spec['description']} Open the notebook in JupyterLab to see it."

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        return {MIME_TYPE: self.spec}


def figure(
    draw: Callable[..., Iterable[Mark | str]], sliders: Sequence[Slider], panels: Sequence[Panel]
) -> MovingFigure:
    """Call `draw` at every position of the sliders, and keep what it yields as one figure.

    Parameters
    ----------
    draw : callable
        Takes one value from each slider. It yields marks (`line`, `region`, `dots`, `label`),
        the same ones in the same order at every position, and any sentences to show with them.
    sliders : list of Slider
        With at most 1,000 positions between them.
    panels : list of Panel
    """
    if not sliders or not panels:
        raise ValueError("sliders and panels must each hold at least one entry")
    if (count := prod(map(len, sliders))) > MOST_POSITIONS:
        raise ValueError(
            f"the sliders have {count:,} positions, but the limit is {MOST_POSITIONS:,}: "
            "take larger steps"
        )
    frames = [list(draw(*values)) for values in product(*(each.values for each in sliders))]
    notes = [[item for item in frame if isinstance(item, str)] for frame in frames]
    marks = [[item for item in frame if not isinstance(item, str)] for frame in frames]
    if any(frame != marks[0] for frame in marks):
        raise ValueError("draw must yield the same marks, in the same order, at every position")
    if {mark.panel for mark in marks[0]} != set(range(len(panels))):
        raise ValueError(f"draw must use each panel from 0 to {len(panels) - 1}, and no other")
    return MovingFigure(specification(list(zip(*marks, strict=True)), notes, sliders, panels))
