"""The command line that would build a report again, for messages that say what to run next."""

import posixpath
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path

from evalarc_report.model.flags import spelled
from evalarc_report.model.options import OUTPUT, changed, flags
from evalarc_report.model.report import COMMANDS, Report

_INPUT_FLAGS = {"labels": "--labels", "counterexamples": "--counterexamples"}
_MOST_INPUTS = 40


def command_line(
    report: Report, name: str | None = None, extra: Sequence[str] = (), less: Collection[str] = ()
) -> str:
    """The report's command, or another on the same inputs, quoted for a POSIX shell.

    It leaves out the options named in `less`, and those that only dress the page.
    """
    name = name or COMMANDS[report.lead]
    words = ["evalarc-report", name]
    for role in ("judgments", "decisions", "before", "after"):
        paths = [each.path for each in report.inputs if each.role == role]
        if len(paths) > (1 if role in ("before", "after") else _MOST_INPUTS):
            paths = [posixpath.commonpath(paths) or "FOLDER"]
        words += map(argument, paths)
    for each in report.inputs:
        if each.role in _INPUT_FLAGS:
            words += [_INPUT_FLAGS[each.role], argument(each.path)]
    if folders := [posixpath.dirname(i.path) for i in report.inputs if i.role == "baseline"]:
        words += ["--baseline", argument(folders[0] or "REPORT")]
    given = changed(report.options)
    for key, flag in flags():
        wanted = flag.group != OUTPUT or key in ("omit_text", "names", "title")
        if key in given and wanted and name in flag.commands and key not in less:
            words += spelled(flag, given[key])
    return shlex.join([*words, *extra])


def argument(path: str | Path) -> str:
    """The path, in a form that is not taken for a flag."""
    return f"./{path}" if str(path).startswith("-") else str(path)
