"""Text, numbers, tables and figures, written as Markdown."""

import re
from base64 import b64encode
from io import BytesIO
from math import floor, log10
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ...problem.results import rounded

MOST_DECIMALS = 6
# Characters that Markdown, or its extensions for mathematics and bare links, would act on.
SPECIAL = r"[\\`*|~$]|(?<![^\W_])_|_(?![^\W_])|(?<=\])\(|(?<=\w):(?=//)|(?<=www)\.|@"


class Verbatim(str):
    """Markdown made here. Any other text that reaches the template is escaped."""


def escaped(value: Any) -> str:
    """A number rounded, or text that Markdown will show just as it is."""
    if isinstance(value, Verbatim):
        return value
    if isinstance(value, float):
        return rounded(value)
    text = re.sub(r"\s+", " ", str(value)).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(SPECIAL, r"\\\g<0>", text)


def decimals(values: Any) -> int:
    """Enough decimals to show three digits of a typical value, and two of the smallest."""
    sizes = [abs(value) for value in np.ravel(values) if 0 < abs(value) < np.inf] or [1]
    needed = max(2 - floor(log10(np.median(sizes))), 1 - floor(log10(min(sizes))))
    return min(max(needed, 0), MOST_DECIMALS)


def fixed(value: float, places: int) -> str:
    """A number to so many decimals, unless it is too small or too large to be written so."""
    return f"{value:z,.{places}f}" if value == 0 or 1e-5 <= abs(value) < 1e12 else rounded(value)


def table(frame: pd.DataFrame, first: str) -> Verbatim:
    """A table, with the index on the left under the heading `first`."""
    rule = [":--", *["--:"] * frame.shape[1]]
    rows = [[first, *frame.columns], rule, *frame.itertuples()]
    return Verbatim("\n".join(f"| {' | '.join(map(escaped, row))} |" for row in rows))


def image(figure: Figure, alt: str) -> Verbatim:
    """A figure, embedded so that the report needs no other file."""
    png = BytesIO()
    figure.savefig(png, format="png", metadata={"Software": None})
    return Verbatim(f"![{alt}](data:image/png;base64,{b64encode(png.getvalue()).decode()})")
