"""The judges' saved prompts, and how each differs from the baseline's."""

import difflib
import re
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from evalarc_report.formatting import listed
from evalarc_report.grid.pairing import Pairing
from evalarc_report.model.blocks import SUMMARY, Block, Paragraph, Template
from evalarc_report.model.grid import Grid
from evalarc_report.model.report import Report
from evalarc_report.model.section import Json

_MOST_PROMPTS = 20
_MOST_CHARACTERS = 40_000
_MOST_WORDS_COMPARED = 2_000
_TOKEN = re.compile(r"\s+|\S+")


class Piece(NamedTuple):
    """Some of a prompt's text."""

    kind: Literal["same", "removed", "added"]
    text: str


class JudgePrompt(NamedTuple):
    """One judge's prompt, with the evaluators that it is for."""

    judge: str
    evaluators: list[str]
    text: str
    earlier: str | None = None
    """The baseline's, where that shows one."""

    @property
    def changed(self) -> bool:
        """Whether the baseline has another."""
        return self.earlier not in (None, self.text)

    @property
    def is_cut(self) -> bool:
        """Whether `pieces` leaves out the end of either."""
        return max(len(self.text), len(self.earlier or "")) > _MOST_CHARACTERS

    def pieces(self) -> Iterator[Piece]:
        """Return the text with what was removed and added: by lines, and within those by words."""
        before = self.text if self.earlier is None else self.earlier
        old, new = (text[:_MOST_CHARACTERS].splitlines(True) for text in (before, self.text))
        for tag, i, j, k, m in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if tag == "equal":
                yield Piece("same", "".join(new[k:m]))
            else:
                yield from _by_words("".join(old[i:j]), "".join(new[k:m]))


def saved(grid: Grid) -> Json:
    """Return the key that a section's file holds them under, for a later report to compare with."""
    entries = [
        {"judge": prompt.judge, "evaluators": prompt.evaluators, "text": prompt.text}
        for prompt in _prompts(grid, {})
    ]
    if entries:
        return {"prompts": entries}
    return {}


def blocks(report: Report) -> Iterator[Block]:
    """Present the prompts; nothing if none was saved, or under `--omit-text`."""
    if not any(series.prompt for series in report.judgments.series):
        return
    prompts = _prompts(report.judgments, _earlier(report))
    prompts.sort(key=lambda prompt: not prompt.changed)
    left_out = max(len(prompts) - _MOST_PROMPTS, 0)
    several = len({prompt.judge for prompt in prompts}) < len(prompts)
    values = {"prompts": prompts[:_MOST_PROMPTS], "left_out": left_out, "several": several}
    yield Template("prompts.html.j2", values)
    if changed := dict.fromkeys(prompt.judge for prompt in prompts if prompt.changed):
        words = (
            f"The prompt of {listed(changed, 3)} differs from the baseline's. The page shows how."
        )
        yield Paragraph(words, SUMMARY)


def _prompts(grid: Grid, earlier: Mapping[tuple[str, str], str]) -> list[JudgePrompt]:
    evaluators: dict[tuple[str, str, str | None], list[str]] = {}
    for series in grid.series:
        if series.prompt:
            key = series.judge, series.prompt, earlier.get((series.judge, series.evaluator))
            evaluators.setdefault(key, []).append(series.evaluator)
    return [
        JudgePrompt(judge, own, text, before) for (judge, text, before), own in evaluators.items()
    ]


def _earlier(report: Report) -> dict[tuple[str, str], str]:
    """Return the baseline's prompts, by today's judge and evaluator."""
    grid, found = report.judgments, {}
    judges = list(dict.fromkeys(series.judge for series in grid.series))
    for baseline in report.supplements.baselines.values():
        if not baseline.prompts:
            continue
        paired = Pairing(baseline, grid, judges, one_to_one=False).judges
        for series in grid.series:
            if text := baseline.prompts.get((paired.get(series.judge, ""), series.evaluator)):
                found[series.judge, series.evaluator] = text
    return found


def _by_words(before: str, after: str) -> Iterator[Piece]:
    old, new = _TOKEN.findall(before), _TOKEN.findall(after)
    steps = [("replace", 0, len(old), 0, len(new))]
    if len(old) + len(new) <= _MOST_WORDS_COMPARED:
        steps = list(difflib.SequenceMatcher(str.isspace, old, new).get_opcodes())
    for tag, i, j, k, m in steps:
        if tag != "equal" and i < j:
            yield Piece("removed", "".join(old[i:j]))
        if k < m:
            yield Piece("same" if tag == "equal" else "added", "".join(new[k:m]))
