"""The one final mark in a judge's raw reply, such as `[[8]]` or `Score: 4`."""

import re
from collections import Counter
from collections.abc import Iterable

from evalarc_report.model.verdict_labels import pair_label, verdict_of
from evalarc_report.readers.files.cells import is_number

# Every repeat is bounded, so that the time is linear in the length of the reply.
_NUMBER = r"[+-]?[0-9]{1,4}(?:[.,][0-9]{1,18})?+%?+"
_OUT_OF = rf"(?: ?(?:/|out of) ?{_NUMBER})?+"
_NAME = r"(?:score|rating|grade|verdict|judge?ment|decision|winner)"
_BRACKETED = rf"\[\[ ?(?:({_NUMBER}){_OUT_OF} ?|([^\[\]\n]{{1,24}}))\]\]"
# This stays text until a reply needs it, since compiling it takes 2 ms.
_LABELLED = rf"""(?imx) (?:(?=[\[<])|(?<![a-z])) (?P<final>(?:final|overall|total)[ _])?
    (?: (?P<name>{_NAME}) (?:[ ]?\([^()\n]{{1,20}}\))? [*_"' ]{{0,4}} [:=\uff1a]
      | ^[*\# ]{{0,6}} result [* ]{{0,3}} : (?![*\s]{{0,12}}[-0-9])
      | [\[<] (?:{_NAME}|result) [\]>] :? )
    [\s*_`"'\[(]{{0,12}}+
    (?: (?P<number>{_NUMBER}) (?![-\u2013]?\w)
      | (?P<words>[^\W\d_][\w/=>-]{{0,19}}+(?:[ ]\w{{1,20}}+){{0,2}}+)
        (?=[ *`"']{{0,4}}(?:[-\r.,;!<\])(\u2013\u2014]|$)) )"""
# The mark is nearly always at the end, so the end is searched first.
_TAIL = 200
_FEW_LABELS = 6
_NEARLY_ALL = 0.8


def in_brackets(reply: str) -> str | None:
    """Return the last mark in double brackets: `8` for `[[8]]` or `[[8/10]]`, or `A>B`."""
    marks = re.findall(_BRACKETED, reply)
    if not marks:
        return None
    return "".join(marks[-1]).strip() or None


def after_label(reply: str) -> str | None:
    """Return the last labelled mark: `7` for `**Rating:** 7/10`, `PASS` for `Verdict: PASS`."""
    labelled = re.compile(_LABELLED)
    marks = list(labelled.finditer(reply, max(len(reply) - _TAIL, 0)))
    marks = marks or list(labelled.finditer(reply))
    if not marks:
        return None
    return marks[-1]["number"] or marks[-1]["words"]


STEPS = {"#brackets": in_brackets, "#score": after_label}
"""The steps of a path that take a mark from a reply."""


def form_of(texts: Iterable[str | None]) -> str | None:
    """Return the step that finds a verdict in at least 80% of the texts that are not empty.

    A verdict is a number, or one of a few labels that are well known or occur more than once.
    """
    replies = [text for text in texts if text and not text.isspace()]
    for step, mark_in in STEPS.items():
        whole = (reply for reply in replies if step != "#score" or not _marks_only_parts(reply))
        marks = list(filter(None, map(mark_in, whole)))
        labels = Counter(mark for mark in marks if not is_number(mark))
        verdicts = len(marks) - labels.total()
        for label, count in labels.most_common(_FEW_LABELS):
            if count > 1 or verdict_of(label) is not None or pair_label(label):
                verdicts += count
        if verdicts and verdicts >= _NEARLY_ALL * len(replies):
            return step
    return None


def _marks_only_parts(reply: str) -> bool:
    """Whether the reply scores several criteria and not the whole, so that no mark is final."""
    marks = list(re.compile(_LABELLED).finditer(reply))
    if not marks or marks[-1]["final"]:
        return False
    return sum(mark["name"] == marks[-1]["name"] for mark in marks) > 1
