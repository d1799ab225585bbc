"""Turn a topic's draft into a problem with five options."""

import re

from ...problem.checks import require_count
from . import concepts, estimates, uncertainty
from .drafts import Dice, dec
from .problems import LETTERS, Problem, Value, same

APART = 0.05  # any two options differ by this share of the larger
WRONG = len(LETTERS) - 1
WRITERS = {w.__name__: w for w in (*estimates.TOPICS, *uncertainty.TOPICS)} | concepts.TOPICS


class Markdown(str):
    """Text that a notebook shows with its mathematics typeset."""

    def _repr_markdown_(self) -> str:
        return str(self)


def problem(topic: str, *, seed: int) -> Problem:
    """Write a problem. The same topic and seed give the same problem on every machine.

    Parameters
    ----------
    topic : str
        One of `TOPICS`.
    seed : int
        Zero or more. Change it for new numbers.

    Returns
    -------
    Problem
    """
    require_topic(topic)
    require_count(seed, "seed", 0)
    dice = Dice(f"{topic} {seed}")
    while True:
        if (draft := WRITERS[topic](dice)) is None:
            continue
        kind = str if isinstance(draft.answer, str) else float
        right = kind(draft.answer)
        mistakes = tuple((cause, kind(value)) for cause, value in draft.mistakes.items())
        if wrong := _wrong_options(right, [value for _, value in mistakes], dice):
            break
    options, answer = tuple(map(_option, dice.shuffled([right, *wrong]))), _option(right)
    verdict = f"The answer is **{LETTERS[options.index(answer)]}**: {answer}."
    question, solution = _unwrapped(draft.question), _unwrapped(f"{draft.steps}\n\n{verdict}")
    return Problem(topic, seed, question, options, answer, solution, right, mistakes)


def require_topic(topic: str) -> None:
    """Check a topic's name."""
    if not isinstance(topic, str) or topic not in WRITERS:
        raise ValueError(f"topic must be one of {', '.join(WRITERS)}; not {topic!r}")


def _wrong_options(right: Value, values: list[Value], dice: Dice) -> list[Value]:
    """Four distinct values; or none if there are too few, or a mistake would earn the mark."""
    distinct: list[Value] = []
    for value in dice.shuffled(values):
        if not any(same(value, kept, APART) for kept in distinct):
            distinct.append(value)
    if len(distinct) < WRONG or any(same(value, right, APART) for value in values):
        return []
    if isinstance(right, str):
        return distinct[:WRONG]
    # Draw how many lie below the answer, so that choosing the middle option does not pay.
    below = [value for value in distinct if float(value) < right]
    above = [value for value in distinct if float(value) > right]
    rank = dice.pick(range(max(WRONG - len(above), 0), min(len(below), WRONG) + 1))
    return below[:rank] + above[: WRONG - rank]


def _unwrapped(text: str) -> Markdown:
    """Undo the line breaks of the source code, except those before a numbered step."""
    return Markdown(re.sub(r"\n +", " ", re.sub(r"\n +(?=\d\. )", "\n", text)))


def _option(value: Value) -> Markdown:
    return Markdown(value if isinstance(value, str) else f"${dec(value, 4)}$")
