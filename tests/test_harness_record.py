"""A numeral that nothing computes must still fail when it changes without a refresh."""

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from harness import record, refresh

TEXT = r"Sixty rows at -0.5<!-- = x[7] -->: $2\lambda / (1 - h_3)^{4}$, R² and `power=1.5`."


@pytest.fixture
def notebook(tmp_path):
    figure = {"mystnb": {"figure": {"caption": "At 1."}, "image": {"alt": "Two lines."}}}
    cells = [new_markdown_cell(TEXT), new_code_cell("x = 9", metadata=figure)]
    refresh.store(new_notebook(cells=cells), tmp_path / "tiny.ipynb")
    return nbformat.read(tmp_path / "tiny.ipynb", as_version=4)


def changes(notebook):
    return [*record.changed_cells(notebook, "tiny")]


def test_a_refresh_records_the_numerals_in_order(notebook):
    recorded = [cell.metadata.numerals for cell in notebook.cells]
    assert recorded == ["Sixty -0.5 2 1 3 4 ² 1.5", "1 Two"]


def test_other_words_and_comments_may_change(notebook):
    notebook.cells[0].source = TEXT.replace("rows", "patients").replace("[7]", "[8]")
    assert changes(notebook) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("$2", "$1"),
        ("$2", "$"),
        ("h_3", "h_2"),
        ("{4}", "{-4}"),
        ("-0.5", "0.5"),
        ("²", "³"),
        ("1.5", "15"),
        ("Sixty", "Seventy"),
        ("1 - h_3", "h_3 - 1"),
    ],
)
def test_a_changed_numeral_fails_until_a_refresh(notebook, old, new, tmp_path):
    notebook.cells[0].source = TEXT.replace(old, new)
    (failure,) = changes(notebook)
    assert failure.startswith("tiny, cell 1:")
    refresh.store(notebook, tmp_path / "again.ipynb")
    assert changes(notebook) == []


def test_a_changed_caption_fails_and_shows_both_lists(notebook):
    notebook.cells[1].metadata.mystnb.figure.caption = "At 2."
    assert changes(notebook) == [
        "tiny, cell 2: the numerals have changed\n  recorded: 1 Two\n  now:      2 Two"
    ]


def test_a_cell_with_no_record_or_no_numerals_left_fails(notebook):
    notebook.cells[0].source = "Nothing."
    notebook.cells.append(new_markdown_cell("A new 2."))
    assert len(changes(notebook)) == 2


def test_a_markdown_page_fails_until_it_is_recorded(tmp_path):
    page, pages = tmp_path / "page.md", tmp_path / "pages.json"
    pages.write_text("{}")
    for text in ("$2x$", "$1x$"):
        page.write_text(text)
        (failure,) = record.changed_page(page, pages)
        assert failure.startswith("page.md:")
        record.store_page(page, pages)
        assert [*record.changed_page(page, pages)] == []
