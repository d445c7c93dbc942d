"""Signs that a guessed `success` column says only that the call to the judge worked."""

import re
import shlex
from collections.abc import Mapping

from evalarc_report.formatting import quoted
from evalarc_report.model.options import Options
from evalarc_report.model.verdict_labels import VERDICT_WORDS
from evalarc_report.readers.context import Context
from evalarc_report.readers.files import TableChunk, cells, header_key

_FLAGS = {**VERDICT_WORDS, "1": True, "0": False}
_LIKE_A_VERDICT = re.compile(
    r"(\w+_)?(result|outcome|decision|correct|correctness|verdict|passed|passes|match|answer)"
)
_LEFT_BY_A_FAILURE = frozenset({"0", "0.0", "-1", "-1.0"})


class SuccessColumn:
    """Follows one file's `success` column, where it decides and the user did not say so."""

    def __init__(self, options: Options) -> None:
        has_rule = options.pass_at_least is not None or options.pass_at_most is not None
        self._guessed = not (has_rule or options.pass_labels or "passed" in options.last_columns)
        self._beside = ""
        self._values: dict[bool, set[str | None]] = {True: set(), False: set()}
        """The scores or labels beside each flag, until there are enough to tell."""
        self._contradicting: dict[str, None] = {}

    def add(self, block: TableChunk, at: Mapping[str, int]) -> None:
        """Take in these rows."""
        index = at.get("passed")
        if not self._guessed or index is None or header_key(block.header[index]) != "success":
            return
        flags = [_FLAGS.get(str(text).casefold()) for text in block.texts(index)]
        beside = at.get("score", at.get("label"))
        if beside is not None and "threshold" not in at:
            self._beside = block.header[beside].strip()
            for flag, text in set(zip(flags, block.texts(beside), strict=True)):
                if flag is not None and len(self._values[flag]) < 10:
                    self._values[flag].add(None if cells.is_blank(text) else text)
        for other, name in enumerate(block.header):
            if other not in at.values() and _LIKE_A_VERDICT.fullmatch(header_key(name)):
                verdicts = (_FLAGS.get(str(text).casefold()) for text in block.texts(other))
                if (True, False) in zip(flags, verdicts, strict=True):
                    self._contradicting[name.strip()] = None

    def mention(self, context: Context) -> None:
        """Warn if the real verdict seems to be in another column."""
        for name in self._contradicting:
            message = (
                f"The column 'success' gives the verdict, and passes rows that {quoted(name)} "
                f"rejects. If that is the judge's, add --column {shlex.quote(f'label={name}')}."
            )
            context.warn("columns_unused", message)
        failing, passing = self._values[False], self._values[True] - {None}
        if failing and failing - {None} <= _LEFT_BY_A_FAILURE and len(passing) > 1:
            message = (
                f"The column 'success' gives the verdict, and is true wherever "
                f"{quoted(self._beside)} has a value other than 0 or -1. If it says only that the "
                "call worked, add --column passed= --column parse_ok=success."
            )
            context.warn("score_constant", message)
