"""Read a DataFrame's columns as numbers or as factors, refusing whatever would need a guess."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd
from pandas.api.types import infer_dtype

from .checks import listed

NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal", "boolean")
TEXT = ("string", "mixed", "mixed-integer", "categorical")
CURRENCY = r"(?:[$€£¥₹]|USD|EUR|GBP|CHF|AUD|CAD)?"
NUMBER = rf"[\s(]*[-+−]?{CURRENCY}\s*-?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?\s*%?{CURRENCY}[\s)]*"
MISSING = ("", "n/a", "#n/a", "nan", "null", "<na>", "?", ".")


def as_frame(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """Check that this is a DataFrame with rows, and make its column names text."""
    if not isinstance(frame, pd.DataFrame):
        raise TypeError(f"{name} must be a pandas DataFrame, not a {type(frame).__name__}")
    if not len(frame):
        raise ValueError(f"{name} has no rows")
    return frame.rename(columns=str)


def column(frame: pd.DataFrame, name: str, *, codes: bool = False) -> pd.Series:
    """One column, as floats or as a categorical that has only the levels in use.

    Text made of digits is a factor only if it is categorical already, or `codes` says so.
    """
    if (copies := list(frame.columns).count(name)) != 1:
        problem = "more than one column" if copies else "no column"
        raise ValueError(f"the frame has {problem} named {name!r}; it has {listed(list(frame))}")
    values = frame[name]
    _refuse_missing(values, values.isna())
    if (kind := infer_dtype(values)) in NUMERIC:
        return values.astype(float).reset_index(drop=True)
    if kind not in TEXT:
        raise ValueError(f"column {name!r} holds {kind} values; convert it to numbers or labels")
    factor = values.astype(str if kind.startswith("mixed") else values.dtype).astype("category")
    if not np.bincount(factor.cat.codes, minlength=len(factor.cat.categories)).all():
        factor = factor.cat.remove_unused_categories()
    if infer_dtype(factor.cat.categories) not in NUMERIC:
        factor = factor.cat.rename_categories(str)
        _check_labels(factor, codes=codes or kind == "categorical")
    return factor.reset_index(drop=True)


def numbers(frame: pd.DataFrame, name: str, role: str) -> np.ndarray:
    """A column that has to be numeric and not negative, such as weights or exposure."""
    values = column(frame, _name(name, role))
    if is_factor(values):
        raise ValueError(f"{role} column {name!r} must be numeric")
    if (bad := ~(np.isfinite(values) & (values >= 0))).any():
        row = int(bad.argmax())
        raise ValueError(
            f"{role} column {name!r} must be finite and zero or more, but is {values[row]} at "
            f"index {frame.index[row]}"
        )
    return np.asarray(values)


def labels(frame: pd.DataFrame, name: str, role: str) -> np.ndarray:
    """A column of labels, such as clusters, as whole numbers."""
    if _name(name, role) in frame and infer_dtype(frame[name]).startswith(("integer", "date")):
        _refuse_missing(frame[name], frame[name].isna())
        return pd.factorize(frame[name])[0]  # long identifiers would not survive as floats
    return pd.factorize(column(frame, name, codes=True))[0]


def is_factor(values: pd.Series) -> bool:
    """Whether `column` returned labels."""
    return isinstance(values.dtype, pd.CategoricalDtype)


def _name(name: str, role: str) -> str:
    if not isinstance(name, str):
        raise TypeError(f"{role} must be the name of a column, not a {type(name).__name__}")
    return name


def _refuse_missing(values: pd.Series, missing: pd.Series) -> None:
    if missing.any():
        first = int(missing.to_numpy().argmax())
        raise ValueError(
            f"column {values.name!r} is missing in {missing.sum():,} of {len(values):,} rows, "
            f"first at index {values.index[first]} ({str(values.iloc[first])!r}). Fill it in, "
            "give the gap a label of its own, or drop those rows yourself."
        )


def _check_labels(factor: pd.Series, *, codes: bool) -> None:
    levels = factor.cat.categories.tolist()
    if blank := [level for level in levels if level.strip().lower() in MISSING]:
        _refuse_missing(factor, factor.isin(blank))
    numeric = [level for level in levels if re.fullmatch(NUMBER, level)]
    numeric = [level for level in numeric if not (codes and level.isdecimal())]
    if numeric and max(len(numeric) / len(levels), factor.isin(numeric).mean()) >= 0.5:
        raise ValueError(
            f"column {factor.name!r} holds numbers stored as text, such as {numeric[0]!r}. "
            "Convert it to numbers (read_csv has decimal= and thousands=); or, if these are codes "
            'made of digits, make it categorical with astype("category").'
        )
    if lookalikes := _lookalikes(levels):
        raise ValueError(
            f"column {factor.name!r} has levels that differ only in case, spacing or encoding: "
            f"{listed(lookalikes)}. Make them the same, or clearly different."
        )


def _lookalikes(levels: Iterable[str]) -> list[str]:
    spellings = defaultdict(list)
    for level in levels:
        spellings[" ".join(unicodedata.normalize("NFC", level).casefold().split())].append(level)
    return next((group for group in spellings.values() if len(group) > 1), [])
