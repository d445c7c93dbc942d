"""Turn what `--column` says into columns: patterns, and roles that are spelled out."""

import re
from collections.abc import Iterable
from typing import TypeAlias

from evalarc_report.errors import InputError
from evalarc_report.formatting import listed, quoted
from evalarc_report.readers.files import paths

ROLES = ("evaluator", "agent", "judge", "run_id", "probe", "annotator")
"""What a part of a column's name can stand for."""

Roles: TypeAlias = dict[str, dict[str, str]]
"""By column, what each role is for it."""

_ROLE = "|".join(ROLES)
_HOLE = re.compile(r"\{(\w+)\}|\*")
# A dot between digits, as in `gpt-4.1`, ends no part.
_DOT = r"(?<![0-9])\.|\.(?![0-9])"
_ROLES_START = re.compile(rf" as (?=(?:{_ROLE})=)")
_NEXT_ROLE = re.compile(rf", ?(?=(?:{_ROLE})=)")


def is_pattern(text: str) -> bool:
    """Whether the text has a `{role}` or a `*`."""
    return _HOLE.search(text) is not None


def is_bare(pattern: str) -> bool:
    """Whether the pattern has no word of its own, so that it fits nearly any name."""
    return not any(map(str.isalnum, _HOLE.sub("", pattern)))


def split_roles(text: str) -> tuple[str, dict[str, str]]:
    """Split `tone_2 as evaluator=tone,run_id=2` into the column and its roles."""
    name, *rest = _ROLES_START.split(text, maxsplit=1)
    pairs = [pair.partition("=") for part in rest for pair in _NEXT_ROLE.split(part)]
    return name, {role: value for role, _, value in pairs}


def split_rows(pattern: str) -> tuple[str | None, str]:
    """Split a path after its `{case_id}` step, if it has one, into the rows and their column."""
    steps = paths.steps_of(pattern)
    if "{case_id}" not in steps:
        return None, pattern
    end = steps.index("{case_id}") + 1
    return ".".join(steps[:end]), ".".join(steps[end:]) or "value"


def expand(pattern: str, names: Iterable[str]) -> Roles:
    """Return each name that fits the pattern, with what stands in each `{role}`."""
    pieces = _HOLE.split(pattern)
    texts, holes = pieces[::2], pieces[1::2]
    for hole in filter(None, holes):
        if hole not in ROLES:
            known = listed(f"{{{role}}}" for role in ROLES)
            fix = f"Use {known}; or {{case_id}} as a whole step of a path."
            raise InputError(quoted(pattern), f"the pattern has {{{hole}}}", fix)
    form = _form(texts)
    found = {}
    for match in filter(None, map(form.fullmatch, names)):
        roles: dict[str, str] = {}
        pairs = zip(holes, match.groups(), strict=True)
        if all(roles.setdefault(hole, part) == part for hole, part in pairs if hole):
            found[match.string] = roles
    return found


def _form(texts: list[str]) -> re.Pattern[str]:
    """Match what lies between the fixed texts of a pattern. Each part is as short as can be.

    A part is never tried again at another length, which keeps the time linear.
    """
    first, *middle, last = map(re.escape, texts)
    ends = [_DOT if text == re.escape(".") else text for text in middle]
    parts = "".join(f"(?>(.+?)(?:{end}))" for end in ends)
    return re.compile(f"{first}{parts}(.+){last}", re.DOTALL)
