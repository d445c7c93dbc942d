"""Turn the text of flags into the values of options, and those values back into flags."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from evalarc_report.errors import InputError
from evalarc_report.formatting import quoted, value_text
from evalarc_report.model.options import EVERY_EVALUATOR, Flag

REPEATABLE = ("many", "pairs", "each", "many_each")
"""The forms of flag that may be given several times."""


def flags_among(words: Sequence[str]) -> list[tuple[str, str | None]]:
    """List the long flags of a command line, each with the word that follows it, if any."""
    found: list[tuple[str, str | None]] = []
    for word in words:
        if word.startswith("--") and word[2:3].isalpha():
            spelling, equals, value = word.partition("=")
            found.append((spelling, value if equals else None))
        elif found and found[-1][1] is None:
            found[-1] = found[-1][0], word
    return found


def parsed(flag: Flag, typed: Any) -> object:
    """Turn what was typed into the option's value. For a repeatable flag, `typed` is a list."""
    if flag.form == "commas":
        return [part.strip() for part in typed.split(",") if part.strip()]
    if flag.form == "pairs":
        return fields_and_headers(typed, flag.spellings[0])
    if flag.form == "many_each":
        return _by_evaluator(typed, str.partition)
    if flag.form == "each":
        return _one_each(_by_evaluator(typed, str.rpartition), flag.spellings[0])
    return typed


def spelled(flag: Flag, value: Any) -> Iterator[str]:
    """Yield the arguments that give an option this value, which is in its JSON form."""
    spelling = flag.spellings[0]
    if flag.form == "switch":
        yield spelling
        return
    if flag.form == "commas":
        yield from (spelling, ",".join(value))
        return
    if not isinstance(value, dict):
        value = {EVERY_EVALUATOR: value}
    for key, items in value.items():
        prefix = "" if key == EVERY_EVALUATOR else f"{key}="
        if not isinstance(items, list):
            items = [items]
        for item in items:
            yield from (spelling, prefix + value_text(item))


def fields_and_headers(texts: Sequence[str], spelling: str) -> dict[str, str | list[str]]:
    """Turn `FIELD=HEADER` arguments into a dict. A field with several headers gets a list."""
    headers: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        field, equals, header = text.partition("=")
        if not equals:
            raise InputError(spelling, f"found {quoted(text)}", "Write FIELD=HEADER.")
        headers.setdefault(field.strip(), []).append(header)
    return {field: own[0] if len(own) == 1 else own for field, own in headers.items()}


def _by_evaluator(
    texts: Sequence[str], split: Callable[[str, str], tuple[str, str, str]]
) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for text in texts:
        evaluator, equals, value = split(text, "=")
        if not equals:
            evaluator, value = EVERY_EVALUATOR, text
        values.setdefault(evaluator or EVERY_EVALUATOR, []).append(value)
    return values


def _one_each(values: Mapping[str, Sequence[str]], spelling: str) -> dict[str, str]:
    for evaluator, given in values.items():
        if len(set(given)) > 1:
            found = f"{given[0]} and {given[-1]} are both given for {quoted(evaluator)}"
            raise InputError(spelling, found, "Keep one, or write EVALUATOR=VALUE.")
    return {evaluator: given[0] for evaluator, given in values.items()}
