"""The extension that keeps punctuation on the same line as inline mathematics."""

import runpy

import pytest

from harness import book

bind = runpy.run_path(str(book.BOOK / "_ext" / "punctuation.py"))["bind"]

MATH = r'<span class="math notranslate nohighlight">\(k\)</span>'


def html(text):
    """Expand a shorthand: M is a formula, and square brackets hold what may not be broken."""
    return text.replace("[", '<span class="unbroken">').replace("]", "</span>").replace("M", MATH)


@pytest.mark.parametrize(
    "marked",
    [
        "so [M,] and [M.]",
        "[(M).] and [(M] or [M)]",
        "[M-fold] and the [Mth] row",
        "[M<!-- = a > b --><!-- check: c -->;] next",
        "M<!-- = a --> and 3<!-- = b -->.",
        "M then M and (words).",
        r'<div class="math">\(k\)</div>.',
    ],
)
def test_only_what_touches_a_formula_is_bound_to_it(marked):
    context = {"body": html(marked.replace("[", "").replace("]", ""))}
    bind(None, "page", "page.html", context, None)
    assert context["body"] == html(marked)


def test_a_figure_stays_beside_its_error():
    context = {"body": "94%<!-- = rate --> ± 1%"}
    bind(None, "page", "page.html", context, None)
    assert context["body"] == "94%<!-- = rate -->&nbsp;±&nbsp;1%"


def test_a_page_with_no_body_is_left_alone():
    context = {}
    bind(None, "search", "search.html", context, None)
    assert context == {}
