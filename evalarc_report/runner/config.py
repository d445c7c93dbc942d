"""Reading `judges.toml`. No error quotes a value, since a key may have been pasted there."""

import tomllib
from pathlib import Path

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evalarc_report.errors import InputError, advise
from evalarc_report.formatting import advice, listed
from evalarc_report.model.seats import JudgeConfig, ProbeSettings, Seat

_TABLES: dict[str, type[BaseModel]] = {"seat": Seat, "probe": ProbeSettings}


def load_config(path: Path) -> JudgeConfig:
    """The checked config, or an error that names the seat and the setting."""
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        found = f"cannot be read ({error.strerror})"
        fix = advise("Give its path with `--config`, or write one with `evalarc-report init`.")
        raise InputError(str(path), found, fix) from error
    except UnicodeDecodeError:
        raise InputError(str(path), "the text is not UTF-8", "Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(str(path), f"not valid TOML: {error}", "Correct it.") from None
    try:
        return JudgeConfig.model_validate(settings)
    except ValidationError as error:
        # A misspelt name is both unknown and missing, and the unknown one is the better hint.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise _explained(path, first) from None


def _explained(path: Path, fault: ErrorDetails) -> InputError:
    steps = [str(step + 1 if isinstance(step, int) else step) for step in fault["loc"]]
    in_list = len(steps) > 1
    parts = [f"{steps[0]} {steps[1]}", *steps[2:3]] if in_list else steps
    where = ", ".join([str(path), *parts])
    if steps == ["seat"]:
        return InputError(str(path), "there is no list of seats", "Start each with [[seat]].")
    if steps == ["probe"]:
        return InputError(str(path), "there is no list of probes", "Start each with [[probe]].")
    if fault["type"] == "extra_forbidden":
        table = _TABLES[steps[0]] if in_list else JudgeConfig
        known = listed(table.model_fields, 20)
        return InputError(where, "there is no such setting", f"The settings here are {known}.")
    if fault["type"] == "missing":
        return InputError(where, "this setting is missing", "Add it.")
    fix = advice(fault["msg"])
    if steps[2:3] in (["api_key_env"], ["headers_env"]):
        fix = "Give the name of an environment variable, never the key itself"
    elif steps[-1:] == ["command"]:
        fix = 'Give a list such as ["python3", "seat.py"]; no shell splits it'
    elif fault["type"] == "string_type":
        fix = "Put it in quotes"
    return InputError(where, "this cannot be used", f"{fix}.")
