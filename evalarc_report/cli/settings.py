"""Settings in a file: the flags of the report commands, kept with the project."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from evalarc_report.cli import console
from evalarc_report.cli.options import ARGUMENTS, every_flag
from evalarc_report.errors import InputError
from evalarc_report.formatting import advice, listed, quoted
from evalarc_report.model.options import READING_TABLES, Options, listed_if_repeatable

OWN_FILE, PROJECT_FILE = Path("evalarc-report.toml"), Path("pyproject.toml")
_TABLE = "evalarc-report"
_ANSWERS = "answers"
_ONLY_AS_FLAGS = ("config", "dry_run")


def with_settings(flags: Mapping[str, Any], command: str) -> dict[str, Any]:
    """Add what a settings file sets to the flags. Its options go under `settings`."""
    merged: dict[str, Any] = {**flags, "settings": {}}
    found = _read(flags.get("config"))
    if found is None:
        return merged
    where, values = found
    declared, unused = dict(every_flag()), []
    for name, value in values.items():
        if command not in declared[name].commands:
            unused.append(name)
        elif name in ARGUMENTS:
            merged[name] = flags.get(name) or value
        else:
            merged["settings"][name] = value
    aside = f"; {command} does not use {listed(unused)}" if unused else ""
    console.note(f"Settings from {where}{aside}.")
    return merged


def _read(chosen: Path | None) -> tuple[str, dict[str, Any]] | None:
    """Name and read the chosen file, or else `evalarc-report.toml`, or else `pyproject.toml`."""
    path = chosen or PROJECT_FILE
    # Saving answers must not hide the settings in pyproject.toml.
    if chosen is None and OWN_FILE.exists() and _parsed(OWN_FILE).keys() != {_ANSWERS}:
        path = OWN_FILE
    if chosen is None and path == PROJECT_FILE and not _mentions_us(path):
        return None
    table, where = _parsed(path), str(path)
    if path.name == PROJECT_FILE.name or "tool" in table:
        tools, where = table.get("tool"), f"[tool.{_TABLE}] in {path}"
        own = tools.get(_TABLE) if isinstance(tools, dict) else None
        if own is None and chosen is None:
            return None
        if not isinstance(own, dict):
            raise InputError(str(path), f"it has no table [tool.{_TABLE}]", "Add one.")
        table = own
    table.pop(_ANSWERS, None)
    return where, _checked(table, where, path.parent)


def saved_answers() -> list[object]:
    """Return the `[[answers]]` tables of the working folder's own file, the oldest first."""
    if not OWN_FILE.is_file() or f"[[{_ANSWERS}]]".encode() not in OWN_FILE.read_bytes():
        return []
    return list(_parsed(OWN_FILE).get(_ANSWERS, ()))


def add_answers(table: Mapping[str, list[str]]) -> None:
    """Add an `[[answers]]` table to the end of the own file, whose bytes all stay as they are.

    Raises ValueError, and writes nothing, if the result would not be valid TOML.
    """
    import tomllib

    lines = ["", f"[[{_ANSWERS}]]"]
    for key, texts in table.items():
        lines.append(f"{key} = {json.dumps(texts, ensure_ascii=False)}")
    addition = "\n".join([*lines, ""]).encode()
    before = OWN_FILE.read_bytes() if OWN_FILE.exists() else b""
    if not before:
        addition = addition.lstrip()
    tomllib.loads((before + addition).decode("utf-8-sig"))
    with OWN_FILE.open("ab") as file:
        file.write(addition)


def _mentions_us(path: Path) -> bool:
    """Look for our table without parsing, since a broken file must not stop a report."""
    return path.is_file() and f"tool.{_TABLE}".encode() in path.read_bytes().replace(b'"', b"")


def _parsed(path: Path) -> dict[str, Any]:
    import tomllib

    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except FileNotFoundError:
        raise InputError(str(path), "there is no such file", "Check --config.") from None
    except UnicodeDecodeError:
        raise InputError(str(path), "it is not UTF-8", "Save it as UTF-8, as TOML asks.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(str(path), f"it is not valid TOML ({error})", "Correct it.") from None


def _checked(table: Mapping[str, Any], where: str, folder: Path) -> dict[str, Any]:
    """Check every setting. A key is a keyword or a flag, with dashes or underscores."""
    names = {}
    for name, flag in every_flag():
        if name not in _ONLY_AS_FLAGS:
            names[name] = names[flag.spellings[0][2:].partition("/")[0].replace("-", "_")] = name
    if isinstance(seats := table.get("seat"), list) and any(isinstance(s, dict) for s in seats):
        raise InputError(where, "it holds seats", "That is a file for `judge --config`.")
    values: dict[str, Any] = {}
    for key, value in table.items():
        known = names.get(key.replace("-", "_"))
        if known is None and key in READING_TABLES:
            fix = "Put the settings at the top level; they serve every command."
            raise InputError(where, f"there is no table [{key}]", fix)
        if known is None:
            import difflib

            nearest = difflib.get_close_matches(key.replace("-", "_"), list(names), 1, 0.4)
            fix = "See --help for the names."
            if nearest:
                fix = f"Did you mean {names[nearest[0]]}?"
            raise InputError(where, f"there is no setting {quoted(key)}", fix)
        if known in values:
            raise InputError(where, f"{known} is set twice", "Keep one.")
        values[known] = _value(known, value, f"{where}, at {key}", folder)
    return values


def _value(name: str, value: Any, where: str, folder: Path) -> Any:
    """Check one setting's value. A path is taken from the file's own folder."""
    if name in ARGUMENTS:
        kind, flag = ARGUMENTS[name]
        if flag.form == "many" and isinstance(value, str):
            value = [value]
    else:
        field = Options.model_fields[name]
        kind, value = field.rebuild_annotation(), listed_if_repeatable(name, value)
    try:
        checked = TypeAdapter(kind).validate_python(value)
    except ValidationError as error:
        fix = advice(error.errors()[0]["msg"])
        raise InputError(where, f"found {quoted(value)}", f"{fix}.") from None
    if isinstance(value, bool) and not isinstance(checked, bool):
        raise InputError(where, f"found {str(value).lower()}", "It should be a number.")
    if name == "labels":
        return [folder / path for path in checked]
    if isinstance(checked, Path):
        return folder / checked
    return checked
