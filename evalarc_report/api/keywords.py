"""Options as keywords: taking them in, and naming them in messages in place of the flags."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, wraps
from typing import Any, ParamSpec, TypeVar

from pydantic import TypeAdapter, ValidationError

from evalarc_report.errors import Advice, InputError, NamedFlag, OutputError, parts_of
from evalarc_report.formatting import advice, quoted
from evalarc_report.model.flags import REPEATABLE, flags_among, parsed, spelled
from evalarc_report.model.options import (
    EVERY_EVALUATOR,
    Flag,
    Form,
    Options,
    changed,
    flags,
    listed_if_repeatable,
)

_P = ParamSpec("_P")
_R = TypeVar("_R")

_ARGUMENTS: dict[str, tuple[str, Form]] = {
    "--labels": ("labels", "one"),
    "--baseline": ("baseline", "one"),
    "--counterexamples": ("counterexamples", "one"),
    "--notes": ("notes", "one"),
    "--output": ("output", "one"),
    "--junit": ("junit", "one"),
    "--overwrite": ("overwrite", "switch"),
    "--name": ("names", "many"),
    "--repeats": ("repeats", "one"),
    "--probe": ("probes", "many"),
    "--concurrency": ("concurrency", "one"),
    "--timeout": ("timeout", "one"),
    "--writer": ("writer", "one"),
    "--max-calls": ("max_calls", "one"),
    "--dry-run": ("dry_run", "switch"),
    "--config": ("config", "one"),
    "--source-root": ("source_root", "one"),
    "--retry-errors": ("retry_errors", "switch"),
    "--run-counterexamples": ("run_counterexamples", "switch"),
}
"""The keywords of the functions that are not fields of `Options`."""


def options_from(options: Options | None, keywords: Mapping[str, object]) -> Options:
    """Lay the keywords over the options, and check the result."""
    if not keywords:
        return options or Options()
    for name in keywords.keys() - Options.model_fields.keys():
        import difflib

        nearest = difflib.get_close_matches(name, list(Options.model_fields), 1)
        hint = f" Did you mean {nearest[0]}?" if nearest else ""
        raise TypeError(f"There is no option {name}.{hint}")
    given = options.model_dump(exclude_unset=True) if options else {}
    given |= {name: listed_if_repeatable(name, value) for name, value in keywords.items()}
    try:
        return Options.model_validate(given)
    except ValidationError as error:
        fault = error.errors()[0]
        if not fault["loc"]:
            contradiction = fault["ctx"]["error"].args[0]
            raise InputError("options", contradiction, "Change one of them.") from None
        found = f"found {quoted(fault['input'])}"
        raise InputError(str(fault["loc"][0]), found, f"{advice(fault['msg'])}.") from None


@contextmanager
def naming_keywords(
    options: Options | None = None, keywords: Mapping[str, object] | None = None
) -> Iterator[None]:
    """Reword the errors raised inside for someone who called a function with these options."""
    try:
        yield
    except InputError as error:
        if error.where.startswith("--") and not isinstance(error.where, Advice):
            error.where = NamedFlag(error.where)
        error.args = tuple(map(with_keywords, (error.where, error.found, error.fix)))
        error.where, error.found, error.fix = error.args
        for index, choice in enumerate(error.choices):
            given = options_from(options, keywords or {})
            error.choices[index] = choice._replace(keywords=_keywords(choice.flags, given))
        raise
    except OutputError as error:
        error.args = (with_keywords(error.args[0]),)
        raise


def for_python(function: Callable[_P, _R], name: str) -> Callable[_P, _R]:
    """Give a command's function its public name, and errors that name keywords and not flags."""

    @wraps(function)
    def public(*args: _P.args, **keywords: _P.kwargs) -> _R:
        reading = {key: keywords[key] for key in ("columns", "evaluators") if keywords.get(key)}
        with naming_keywords(None, reading):
            return function(*args, **keywords)

    public.__name__ = public.__qualname__ = name
    return public


def with_keywords(message: str) -> str:
    """Write each flag that the message names as a keyword, such as `pass_at_least=X`."""
    pieces = []
    for part in parts_of(message):
        if isinstance(part, NamedFlag):
            pieces.append(" ".join(_keyword(f"--{each}") for each in part[2:].split(" --")))
        else:
            pieces.append(part)
    return "".join(pieces)


@cache
def _by_spelling() -> dict[str, tuple[str, Flag]]:
    known = {flag.spellings[0].partition("/")[0]: (name, flag) for name, flag in flags()}
    for spelling, (name, form) in _ARGUMENTS.items():
        known[spelling] = name, Flag(spelling, "", "", form)
    return known


def _keyword(named: str) -> str:
    """Write one flag, with any value, as it would stand in a call."""
    (spelling, value), *_ = flags_among(named.split(" ", 1)) or [(named, None)]
    if spelling not in _by_spelling():
        return named
    name, flag = _by_spelling()[spelling]
    if flag.form == "switch":
        return f"{name}=True"
    if value is None:
        return name
    key, equals, rest = value.strip("'").partition("=")
    if equals and flag.form in ("pairs", "each", "many_each"):
        return f'{name}={{"{key}": {_literal(rest, flag)}}}'
    return f"{name}={_literal(value, flag)}"


def _literal(value: str, flag: Flag) -> str:
    """Quote the value, unless it is a placeholder in capitals, a number, or quoted already."""
    is_number = value.lstrip("-").replace(".", "").isdecimal()
    is_placeholder = value.isupper() and value.isidentifier()
    if not (is_placeholder or is_number or value.startswith("'")):
        value = f'"{value}"'
    if flag.form in ("many", "many_each", "commas"):
        return f"[{value}]"
    return value


def _keywords(words: Sequence[str], given: Options) -> dict[str, Any]:
    """Turn a choice's flags into keywords. A repeatable one keeps what the call already gave."""
    earlier = changed(given)
    typed: dict[str, list[Any]] = {}
    for spelling, value in flags_among(words):
        name, flag = _by_spelling()[spelling]
        if spelling not in typed and name in earlier and flag.form in REPEATABLE:
            typed[spelling] = list(spelled(flag, earlier[name]))[1::2]
        typed.setdefault(spelling, []).append(value)
    return dict(_value(spelling, values) for spelling, values in typed.items())


def _value(spelling: str, typed: Sequence[str | None]) -> tuple[str, Any]:
    name, flag = _by_spelling()[spelling]
    if flag.form == "switch":
        return name, True
    value = parsed(flag, typed if flag.form in REPEATABLE else typed[-1])
    if isinstance(value, dict) and value.keys() == {EVERY_EVALUATOR}:
        value = value[EVERY_EVALUATOR]
    if name in Options.model_fields:
        value = TypeAdapter(Options.model_fields[name].rebuild_annotation()).validate_python(value)
    return name, value
