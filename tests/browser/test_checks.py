"""Break a tiny page on purpose, and see each check of test_pages.py fail."""

import shutil
from functools import partial

import pytest

from harness import book, browser

PAGE = """<!doctype html><html lang="en" data-theme="light"><title>Tiny</title>
<meta charset="utf-8"><style>[data-theme=dark] body {{ background: black; color: white }}</style>
<script>matchMedia("(prefers-color-scheme: dark)").onchange = (system) => {{
  document.documentElement.dataset.theme = system.matches ? "dark" : "light" }}</script>
<script src="mathjax/tex-chtml.js"></script>
<article><h1 id="top">Tiny</h1><a href="#top" style="color: inherit">Top</a>
<span class="math">\\(x^2\\)</span> {}</article></html>"""

SLIDER = """<div class="moving-figure"><div class="picture">0</div>
<label>{label}<input type="range" oninput="{action}"></label></div>"""
MOVE = "document.querySelector('.picture').textContent = this.value"

# This page's own server, under its other name.
ELSEWHERE = "<script>new Image().src = `http://localhost:${location.port}/a.png`</script>"

light, dark = (partial(browser.inaccessible, mode=mode) for mode in ("light", "dark"))
FAULTS = {
    "bad formula": (browser.mathjax_errors, r'<span class="math">\(x^2^3\)</span>'),
    "unknown command": (browser.mathjax_errors, r'<span class="math">\(\nonesuch\)</span>'),
    "formula not typeset": (browser.mathjax_errors, '<span class="math">x^2</span>'),
    "dollars": (browser.raw_markup, "<p>$x$</p>"),
    "fence": (browser.raw_markup, "<p>:::{note}</p>"),
    "comment": (browser.raw_markup, "<p>3&lt;!-- = n --&gt;</p>"),
    "missing page": (browser.broken_links, '<a href="gone.html">Gone</a>'),
    "missing anchor": (browser.broken_links, '<a href="tiny.html#gone">Gone</a>'),
    "other host": (browser.requests_to_other_hosts, ELSEWHERE),
    "script error": (browser.load_errors, "<script>nonesuch()</script>"),
    "missing file": (browser.load_errors, '<img src="gone.png" alt="">'),
    "too wide": (browser.sideways_scroll, '<p style="width: 500px">Wide</p>'),
    "too heavy": (browser.oversize, f"<!-- {'x' * browser.MOST_BYTES} -->"),
    "no alt text": (light, '<img src="data:," width="20" height="20">'),
    "faint in the dark": (dark, '<p style="color: #222">Faint</p>'),
    "dead slider": (browser.dead_sliders, SLIDER.format(label="n", action="")),
    "unlabelled slider": (browser.dead_sliders, SLIDER.format(label="", action=MOVE)),
}


@pytest.fixture(scope="module")
def open_page(chromium, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    shutil.copytree(book.SITE / "_static" / "mathjax", folder / "mathjax")

    def open_page(content):
        (folder / "tiny.html").write_text(PAGE.format(content), encoding="utf-8")
        return browser.visit(chromium, folder, "tiny.html", browser.PHONE)

    return open_page


def test_a_sound_page_passes_every_check(open_page):
    with open_page(SLIDER.format(label="n", action=MOVE)) as seen:
        assert [fault for check, _ in FAULTS.values() for fault in check(seen)] == []


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_found(open_page, fault):
    check, content = FAULTS[fault]
    with open_page(content) as seen:
        assert [*check(seen)]


@pytest.mark.parametrize(("start", "end", "faint"), [(0.2, 1, False), (1, 0.2, True)])
def test_contrast_is_judged_after_a_fade(open_page, start, end, faint):
    frames = f"@keyframes fade {{ from {{ opacity: {start} }} to {{ opacity: {end} }} }}"
    body = f'<style>{frames}</style><p style="animation: fade 600s forwards">Fading</p>'
    with open_page(body) as seen:
        assert bool([*light(seen)]) == faint
