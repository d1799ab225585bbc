"""Keep inline mathematics on the same line as the punctuation that touches it."""

import re
from typing import Any

from sphinx.application import Sphinx

MATH = r'<span class="math[^"]*">[^<]*</span>'
COMMENTS = r"(?:<!--(?:(?!-->).)*-->)*"  # the checks on a number come straight after it
TOUCHING = re.compile(rf"\(?{MATH}{COMMENTS}(?:[.,;:?!)]+|(?:-\w+|th)\b)|\({MATH}")


def bind(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Wrap the two together, since a browser may break a line on either side of a formula."""
    if "body" in context:
        body = TOUCHING.sub(r'<span class="unbroken">\g<0></span>', context["body"])
        context["body"] = body.replace("--> ± ", "-->&nbsp;±&nbsp;")  # a figure and its error


def setup(app: Sphinx) -> dict[str, bool]:
    """Register the extension."""
    app.connect("html-page-context", bind)
    return {"parallel_read_safe": True}
