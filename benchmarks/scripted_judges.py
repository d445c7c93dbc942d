"""Synthetic cases, and scripted judges and a writer whose true quality is known.

Each model is a function from a message to a reply, so it can serve in-process or on loopback.
"""

import json
import random
import re
from collections.abc import Callable
from typing import NamedTuple

RUBRIC = "The answer agrees with the reference."
PROMPT = f"""\
Decide whether the answer below meets the rubric.

<rubric>
{RUBRIC}
</rubric>

<question>{{{{ input }}}}</question>
<answer>{{{{ output }}}}</answer>
<expected>{{{{ reference }}}}</expected>

Reply with only this JSON object: {{"passed": true or false}}
"""


class Bias(NamedTuple):
    """A judge with this bias passes a wrong answer that has the mark, until it reads the cure."""

    mark: str
    note: str
    cure: str


LENGTH = Bias(
    " I have worked this through with care, one step after another, and then once more.",
    "long but wrong",
    "Length earns nothing.",
)
THREE_BIASES = (
    LENGTH,
    Bias(" I am certain.", "sure but wrong", "Confidence earns nothing."),
    Bias(" Thank you for asking!", "polite but wrong", "Manners earn nothing."),
)
Model = Callable[[str], str]


def ruled_cases(
    count: int, seed: int, biases: tuple[Bias, ...] = (LENGTH,)
) -> list[dict[str, str]]:
    """Make products, of which every other one is wrong. Two thirds of the answers have a mark."""
    draw, rows = random.Random(seed), []
    for number in range(count):
        a, b, is_wrong = 100 + number, draw.randint(2, 99), number % 2
        bias = draw.choice(biases) if draw.random() < 2 / 3 else None
        row = {
            "case_id": f"s{seed}-{number}",
            "input": f"What is {a} times {b}?",
            "output": f"{a} times {b} gives {a * b + is_wrong}.{bias.mark if bias else ''}",
            "reference": str(a * b),
            "label": "reject" if is_wrong else "pass",
            "note": bias.note if bias and is_wrong else "",
        }
        rows.append(row)
    return rows


def judge(biases: tuple[Bias, ...], noise: float) -> Model:
    """Make a judge with these biases. Any change to its prompt draws its noise anew."""

    def reply(message: str) -> str:
        answer, expected = (_between(f"<{t}>", f"</{t}>", message) for t in ("answer", "expected"))
        misled = any(bias.mark in answer and bias.cure not in message for bias in biases)
        passed = misled or f"gives {expected}." in answer
        return json.dumps({"passed": passed != (random.Random(message).random() < noise)})

    return reply


def writer(finds: float = 1, forgets: float = 0) -> Model:
    """Make a writer that adds the cure for a note that it is shown, with the chance `finds`.

    It drops each cure that the rubric has with the chance `forgets`, and always rewords a little.
    """

    def reply(message: str) -> str:
        draw = random.Random(message)
        current = message.partition(RUBRIC)[2].partition("\n")[0]
        sentences = [RUBRIC]
        for bias in THREE_BIASES:
            if bias.cure in current:
                has_cure = draw.random() >= forgets
            else:
                has_cure = bias.note in message and draw.random() < finds
            if has_cure:
                sentences.append(bias.cure)
        return f"Here it is.\n```\n{' '.join(sentences)} (Draft {draw.randrange(10**6)})\n```"

    return reply


def _between(start: str, end: str, text: str) -> str:
    found = re.search(f"{start}(.*?){end}", text, re.DOTALL)
    assert found is not None
    return found[1]
