"""Record the numerals that a page shows, so that none can change unnoticed.

This guards what no expression can compute, such as the 2 in a formula. It verifies nothing.
"""

import json
import re
from pathlib import Path

from .book import place
from .statements import figure_text

PAGES = Path(__file__).with_name("page_numerals.json")  # .md pages have no metadata to hold theirs

_NUMERAL = re.compile(
    r"""(?:[-−]|\\pm\ )?\.?[0-9]+(?:(?:\.|\{,\})[0-9]+)*%? | ⁻?[⁰¹²³⁴-⁹₀-₉¼-¾⅐-⅞]+
      | \b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|twenty
            |(?:thir|four|for|fif|six|seven|eigh|nine)(?:teen|ty)|hundred|thousand|million
            |half|quarter|twice)\b""",
    re.VERBOSE | re.IGNORECASE,
)


def numerals(text):
    """Every numeral outside a comment, in order: tied or not, in scripts, in code or in words."""
    return " ".join(_NUMERAL.findall(re.sub(r"<!--.*?-->", " ", text, flags=re.DOTALL)))


def in_cell(cell):
    """The numerals of a Markdown cell, or of a code cell's caption and alt text."""
    markdown = cell.cell_type == "markdown"
    return numerals(cell.source if markdown else "\n".join(figure_text(cell).values()))


def store_in_cell(cell):
    cell.metadata.pop("numerals", None)
    if found := in_cell(cell):
        cell.metadata["numerals"] = found


def store_page(path, pages=PAGES):
    recorded = _load(pages) | {path.name: numerals(path.read_text(encoding="utf-8"))}
    text = json.dumps(recorded, indent=1, sort_keys=True, ensure_ascii=False)
    pages.write_text(text + "\n", encoding="utf-8", newline="\n")


def changed_cells(notebook, name):
    """Cells whose numerals are not those of the last refresh."""
    for index, cell in enumerate(notebook.cells):
        yield from _changed(place(name, index), cell.metadata.get("numerals", ""), in_cell(cell))


def changed_page(path, pages=PAGES):
    """The same for a Markdown page."""
    found = numerals(path.read_text(encoding="utf-8"))
    return _changed(path.name, _load(pages).get(path.name, ""), found)


def _load(pages):
    return json.loads(pages.read_text(encoding="utf-8"))


def _changed(where, recorded, found):
    if found != recorded:
        yield f"{where}: the numerals have changed\n  recorded: {recorded}\n  now:      {found}"
