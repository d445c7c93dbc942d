"""Writing a first config for a table of cases. It opens no connection."""

import re
import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TypeAlias
from urllib.parse import urlsplit

from evalarc_report.api.inputs import sources_of
from evalarc_report.errors import InputError, OutputError, writing
from evalarc_report.formatting import listed, printable, quoted
from evalarc_report.model.base import Frozen, Notice
from evalarc_report.model.case import Case
from evalarc_report.model.command import REPEATS, judge_cases
from evalarc_report.model.options import Options
from evalarc_report.model.seats import ALL_PROBES, check_url
from evalarc_report.readers.cases import read_cases
from evalarc_report.readers.context import Context
from evalarc_report.runner import starter
from evalarc_report.runner.probes import chosen_probes
from evalarc_report.runner.seats import Seats

Ask: TypeAlias = Callable[[str], str]
"""Puts a question to the user."""

_NEEDED = {
    "--rubric": ("What must a good answer do?", "Say what a good answer must do."),
    "--base-url": (
        "The judge's OpenAI-compatible address, such as http://127.0.0.1:8080/v1:",
        "Give the judge's OpenAI-compatible address; there is no default.",
    ),
    "--model": ("The model's name on that server:", "Give the model's name on that server."),
}


class InitResult(Frozen):
    """What `init` wrote, and what the command that it suggests would do."""

    config: Path
    settings: Path | None
    """None if there were settings already."""
    cases: int
    kind: str
    api_key_env: str | None
    repeats: int
    probes: dict[str, int]
    """Each probe, with how many of `calls` are its."""
    calls: int
    next_command: str
    warnings: tuple[Notice, ...]


def init(
    paths: Sequence[Path],
    output: Path,
    reading: Options,
    *,
    rubric: str | None = None,
    base_url: str | None = None,
    model: str | None = None,
    api_key_env: str | None = None,
    ask: Ask | None = None,
) -> InitResult:
    """Write `judges.toml` and `evalarc-report.toml` into `output`, replacing nothing."""
    config, settings = output / "judges.toml", output / starter.SETTINGS
    if config.exists() or config.is_symlink():
        raise OutputError(f"{config}: it exists already. Edit it, or choose a folder with -o.")
    context = Context(reading)
    cases = read_cases(sources_of(paths, "cases"), Path(), context)
    kind = _one_kind(cases, paths)
    if kind != "claim" and not all(case.subject.rubric for case in cases):
        rubric = _given("--rubric", rubric, ask)
    base_url = _given("--base-url", base_url, ask)
    api_key_env = _key_variable(base_url, api_key_env)
    model = printable(_given("--model", model, ask))
    texts = {config: starter.config_text(cases, rubric, base_url, model, api_key_env)}
    has_settings = settings.exists() or settings.is_symlink() or _in_pyproject(output)
    if not has_settings:
        texts[settings] = starter.settings_text(cases)
    _create(texts)
    seats = Seats(config)
    probes = {p.name: len(p.cases) for p in chosen_probes([ALL_PROBES], (), seats, cases)}
    return InitResult(
        config=config,
        settings=None if has_settings else settings,
        cases=len(cases),
        kind=kind,
        api_key_env=api_key_env,
        repeats=REPEATS,
        probes=probes,
        calls=len(cases) * REPEATS + sum(probes.values()),
        next_command=_next_command(paths, config, reading, bool(probes)),
        warnings=(*context.notices, *_unseen_question(cases, kind)),
    )


def _one_kind(cases: Sequence[Case], paths: Sequence[Path]) -> str:
    kinds = list(dict.fromkeys(map(starter.kind_of, cases)))
    if len(kinds) > 1:
        found = f"one prompt cannot fit cases of several kinds ({listed(kinds)})"
        raise InputError(listed(map(str, paths)), found, "Give each kind its own table and folder.")
    return kinds[0]


def _unseen_question(cases: Sequence[Case], kind: str) -> list[Notice]:
    others = [quoted(column.header) for column in cases[0].columns if column.saved_as]
    if kind == "claim" or not others or any(case.subject.input for case in cases):
        return []
    message = (
        f"The prompt shows no question, since no column was read as the input. If it is one of "
        f"{listed(others)}, delete judges.toml and run init again with --column input=HEADER."
    )
    return [Notice(code="input_not_found", message=message)]


def _given(flag: str, value: str | None, ask: Ask | None) -> str:
    question, fix = _NEEDED[flag]
    value = (value or "").strip()
    while ask and not value:
        value = ask(question).strip()
    if not value:
        raise InputError(flag, "it is missing", fix)
    return value


def _key_variable(url: str, variable: str | None) -> str | None:
    """Check the address, and name its key's variable. Either may be a key, so is not quoted."""
    try:
        check_url(url)
    except ValueError as error:
        raise InputError("--base-url", "this cannot be used", f"{error}.") from None
    if variable is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
        fix = "Give the name of an environment variable, in capitals, never the key itself."
        raise InputError("--api-key-env", "this cannot be used", fix)
    if variable is None and urlsplit(url)[:2] == ("https", "api.openai.com"):
        return "OPENAI_API_KEY"
    return variable


def _create(texts: Mapping[Path, str]) -> None:
    """Write all of these new files or none, since `init` would refuse to replace half of one."""
    with ExitStack() as undo:
        for path, text in texts.items():
            with writing(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("xb") as file:
                    undo.callback(path.unlink)
                    file.write(text.encode(errors="replace"))
        undo.pop_all()


def _in_pyproject(folder: Path) -> bool:
    """Whether `pyproject.toml` has our settings, which a new settings file would hide."""
    try:
        project = tomllib.loads((folder / "pyproject.toml").read_text("utf-8-sig"))
    except (OSError, ValueError):
        return False
    return "evalarc-report" in project.get("tool", {})


def _next_command(paths: Sequence[Path], config: Path, reading: Options, probed: bool) -> str:
    if config.parent.resolve() == Path.cwd().resolve():
        return judge_cases(paths, reading, REPEATS, probed)
    return judge_cases(paths, reading, REPEATS, probed, config, config.with_name("judgments"))
