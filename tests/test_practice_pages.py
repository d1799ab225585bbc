"""The worksheet, its key and the quiz."""

import re

import pytest
from bs4 import BeautifulSoup

import companion as cp


def read(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    path = tmp_path_factory.mktemp("pages") / "week.3.html"
    files = cp.practice.worksheet(path, seed=3, each=2)
    assert files == (path, path.with_name("week.3-key.html"))
    return [read(file) for file in files]


def test_only_the_key_gives_anything_away(pages):
    sheet, key = pages
    assert len(sheet("section")) == len(key("section")) == 2 * len(cp.practice.TOPICS)
    assert not re.search("answer is|probably|[Ss]eed", str(sheet))
    for number, (asked, solved) in enumerate(zip(sheet("section"), key("section"), strict=True)):
        problem = eval(solved.code.text)
        assert asked.p == solved.p
        assert len(asked.select(".options li")) == 5
        assert f"The answer is {problem.letter}:" in solved.text
        assert key.select(".letters b")[number].text == problem.letter
        assert solved.text.count("You probably") == (0 if "concepts" in problem.topic else 4)


def test_mathematics_is_typeset_and_nothing_is_fetched(pages):
    for page in pages:
        assert all(s.math for s in page("section") if "Which statements" not in s.text)
        assert not re.search(r"[$\\]|\*\*", page.body.text)
        assert not page.select("script, link, [src], [href], merror")
        assert "url(" not in page.style.text


def test_a_title_stays_text(tmp_path):
    title = "</title><b>R&D</b> $5 and $6 {{ 7 * 7 }} *é*"
    sheet, key = map(
        read, cp.practice.worksheet(tmp_path / "a.html", "ridge_bias", seed=1, title=title)
    )
    assert sheet.h1.text == sheet.title.text == title
    assert key.h1.text == f"{title}: key"


@pytest.mark.parametrize("name", ["a.html", "a-key.html"])
def test_neither_file_is_written_if_one_exists(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(FileExistsError, match=f"{name} exists"):
        cp.practice.worksheet(tmp_path / "a.html", "ridge_bias", seed=1)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
    cp.practice.worksheet(tmp_path / "a.html", "ridge_bias", seed=1, overwrite=True)
    assert read(tmp_path / name).section


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"path": "a.pdf"}, "path must be"),
        ({"path": None}, "path must be"),
        ({"path": "missing/a.html"}, "folder missing, which does not exist"),
        ({"topics": 5}, "topics must be"),
        ({"topics": {"ridge_bias", "ridge_mse"}}, "topics must be"),
        ({"topics": []}, "topics is empty"),
        ({"topics": ["ridge_bias", "nope"]}, "not 'nope'"),
        ({"each": 0}, "each must be"),
        ({"each": 10**9}, "at most 25"),
        ({"topics": ["ridge_bias"] * 26}, "at most 25"),
        ({"seed": None}, "seed must be"),
        ({"overwrite": "False"}, "overwrite must be"),
    ],
)
def test_bad_arguments_write_nothing(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises((ValueError, TypeError, FileNotFoundError), match=message):
        cp.practice.worksheet(**{"path": "a.html", "seed": 1} | arguments)
    assert not list(tmp_path.iterdir())


def test_a_set_repeats_for_its_seed_and_holds_no_question_twice():
    first, again, other = (
        [p.question for p in cp.practice.quiz("convert_penalty", seed=seed, each=25).problems]
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert len(set(first)) == 25


def test_a_quiz_is_folded_and_marks_one_option_right():
    quiz = cp.practice.quiz(seed=1, start=11)
    page = BeautifulSoup(quiz._repr_html_(), "html.parser")
    assert page.strong.text == "Problem 11"
    assert not page.select("script, style, [open], [id], summary .math")
    assert "$" not in page.text
    for problem, shown in zip(quiz.problems, page.select(".practice-problem"), strict=True):
        options = shown.select("details.practice-option")
        right = [o.summary.strong.text for o in options if o.select(".practice-right")]
        assert right == [f"{problem.letter}."]
        assert sum("You probably" in option.div.text for option in options) == 4
        assert "The answer is" in shown.select_one("details.practice-solution").text
