"""Write a figure with sliders in Vega-Lite 5, which JupyterLab draws with nothing to install."""

import json
from collections.abc import Sequence
from math import floor, log10
from typing import Any

import matplotlib.style
from matplotlib.colors import to_hex

from .marks import DASHES, Axis, Mark, Panel, Slider
from .plots import STYLE

Spec = dict[str, Any]
Track = Sequence[Mark]  # one mark, at each position of the sliders in turn

SHADE = 0.25  # the opacity of a region
CONFIG = {
    "axis": {"labelFontSize": 12, "titleFontSize": 13, "titleFontWeight": "normal"},
    "legend": {"labelFontSize": 12, "labelLimit": 0, "labelOffset": 10, "orient": "top"},
    "title": {"anchor": "start", "fontSize": 13, "fontWeight": "normal"},
    "view": {"stroke": None},
}


def specification(
    tracks: list[Track], notes: list[list[str]], sliders: Sequence[Slider], panels: Sequence[Panel]
) -> Spec:
    """The whole figure, with the data for every position."""
    size = {"width": 520, "height": 280} if len(panels) == 1 else {"width": 270, "height": 270}
    with matplotlib.style.context(STYLE):  # so that "C0" is the course's blue
        layers = [
            [_layer(track, panel) for track in tracks if track[0].panel == number]
            for number, panel in enumerate(panels)
        ]
        layers[0].append(_legend([track[0] for track in tracks if track[0].name]))
    return {
        "description": f"A figure with sliders: {'; '.join(each.label for each in sliders)}.",
        "concat": [
            {"layer": each, "title": panel.title, **size}
            for each, panel in zip(layers, panels, strict=True)
        ],
        "columns": 2,
        "params": _parameters(sliders, notes),
        "title": {"text": {"expr": "note"}, "orient": "bottom", "offset": 12, "lineHeight": 18},
        "background": "white",
        "config": CONFIG,
        "usermeta": {"embedOptions": {"actions": False, "renderer": "svg"}},
    }


def _parameters(sliders: Sequence[Slider], notes: list[list[str]]) -> list[Spec]:
    """The sliders, the number of their joint position, and the sentences for that position."""
    inputs, position = [], "0"
    for k, each in enumerate(sliders):
        limits = {"min": each.low, "max": each.high, "step": each.step}
        bind = {"input": "range", "name": f"{each.label} ", **limits}
        inputs.append({"name": f"slider{k}", "value": each.start, "bind": bind})
        position = f"({position}) * {len(each)} + round((slider{k} - ({each.low})) / {each.step})"
    return [
        *inputs,
        {"name": "position", "expr": position},
        {"name": "notes", "value": ["\n".join(each) for each in notes]},
        {"name": "note", "expr": "split(notes[position], '\\n')"},
    ]


def _layer(track: Track, panel: Panel) -> Spec:
    """One mark. Each position is a row of text, "x y,x y|words", to keep notebooks short."""
    rows = [_row(mark, panel) for mark in track]
    still = len(set(rows)) == 1
    varying = {"label": {"text": {"field": "words"}}, "dots": {}}
    return {
        "data": {"values": rows[:1] if still else rows},
        "transform": [
            {"window": [{"op": "row_number", "as": "row"}]},
            {"filter": "true" if still else "datum.row == position + 1"},
            {"calculate": "slice(datum.data, indexof(datum.data, '|') + 1)", "as": "words"},
            {"calculate": "split(split(datum.data, '|')[0], ',')", "as": "point"},
            {"flatten": ["point"]},
            {"filter": "datum.point != ''"},
            {"window": [{"op": "row_number", "as": "order"}]},
            {"calculate": "toNumber(split(datum.point, ' ')[0])", "as": "x"},
            {"calculate": "toNumber(split(datum.point, ' ')[1])", "as": "y"},
        ],
        "mark": {**_look(track[0]), "clip": True, "aria": False},
        "encoding": {
            "x": _channel("x", panel.x),
            "y": _channel("y", panel.y),
            **varying.get(track[0].kind, {"order": {"field": "order", "type": "quantitative"}}),
        },
    }


def _row(mark: Mark, panel: Panel) -> str:
    points = (f"{_rounded(x, panel.x)} {_rounded(y, panel.y)}" for x, y in mark.points.tolist())
    return f"{','.join(points)}|{mark.words}"


def _rounded(value: float, axis: Axis) -> str:
    """To a thousandth of the axis or better. Rounding twice lets no last digit decide a tie."""
    places = 3 - floor(log10(axis.high - axis.low))
    return f"{round(round(value, places + 4), places):z.12g}"


def _channel(field: str, axis: Axis) -> Spec:
    return {
        "field": field,
        "type": "quantitative",
        "scale": {"domain": [axis.low, axis.high], "nice": False, "zero": False},
        "axis": {"title": axis.title, "grid": False, "tickCount": 5} if axis.title else None,
    }


def _look(mark: Mark) -> Spec:
    colour = to_hex(mark.colour)
    filled = {"fill": colour, "fillOpacity": SHADE, "stroke": colour, "strokeWidth": 0.7}
    looks: dict[str, Spec] = {
        "line": {"type": "line", "stroke": colour, "strokeDash": DASHES[mark.dash]},
        "region": {"type": "line", "interpolate": "linear-closed", **filled},
        "dots": {"type": "point", "shape": mark.shape, **filled, "fillOpacity": 1, "size": 70},
        "label": {"type": "text", "fill": colour, "fontSize": 12},
    }
    return {**looks[mark.kind], "opacity": 1}


def _legend(marks: list[Mark]) -> Spec:
    """An empty layer whose legend shows each named mark as it is drawn."""
    named = list({mark.name: mark for mark in marks}.values())

    def each(values: list[Any]) -> Spec:
        return {"expr": f"{json.dumps(values)}[datum.index]"}

    colours = [to_hex(mark.colour) for mark in named]
    alphas = [{"region": SHADE}.get(mark.kind, 1) for mark in named]
    legend = {
        "title": None,
        "columns": 3,
        "columnPadding": 18,
        "symbolType": each(["M-2.2,0H2.2" if s.kind == "line" else s.shape for s in named]),
        "symbolDash": each([DASHES[mark.dash] for mark in named]),
        "symbolFillColor": each(
            [to_hex(pair, keep_alpha=True) for pair in zip(colours, alphas, strict=True)]
        ),
    }
    scale = {"domain": [mark.name for mark in named], "range": colours}
    stroke = {"field": "name", "type": "nominal", "scale": scale}
    return {
        "data": {"values": []},
        "mark": {"type": "rule", "aria": False},
        "encoding": {"stroke": {**stroke, "legend": legend if named else None}},
    }
