"""The rubric in a seat's prompt, which is the only text that `tune` rewrites."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path

from jinja2 import TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from evalarc_report.errors import InputError
from evalarc_report.formatting import quoted
from evalarc_report.model.seats import Seat
from evalarc_report.runner.starter import jinja_literal, toml_lines, toml_string

_BLOCK = re.compile(r"<rubric>((?:(?!<rubric>).)*?)</rubric>", re.DOTALL)
_TOML_STRING = (
    r'"""(?:\\.|[^\\])*?"{3,5}' + r"|'''.*?'{3,5}" + r'|"(?:\\.|[^"\\\n])*"' + r"|'[^'\n]*'"
)


class RubricSlot:
    """A seat's prompt, cut around its rubric.

    The rubric is the first `<rubric>` block that holds no placeholder. A prompt without one gets
    a block at its start, so the placeholders and the reply format always stay as they are.
    """

    def __init__(self, seat: Seat) -> None:
        self._seat = seat
        prompt = seat.prompt or ""
        self.rubric = ""
        self._before, self._after = "", f"\n\n{prompt}"
        for block in _BLOCK.finditer(prompt):
            if (text := _plain_text(block[1])) is not None:
                self.rubric = text.strip()
                self._before, self._after = prompt[: block.start()], prompt[block.end() :]
                break

    def prompt_with(self, rubric: str) -> str:
        """Return the prompt with this rubric, whose braces stay text."""
        return f"{self._before}<rubric>\n{jinja_literal(rubric)}\n</rubric>{self._after}"

    def seat_with(self, rubric: str) -> Seat:
        """Return the seat with this rubric, under the next version unless it is the seat's own."""
        if rubric == self.rubric:
            return self._seat
        changes = {"prompt": self.prompt_with(rubric), "version": next_version(self._seat.version)}
        return self._seat.model_copy(update=changes)


def _plain_text(template: str) -> str | None:
    """Return what a piece of a template says; None if that depends on the case."""
    jinja = ImmutableSandboxedEnvironment()
    try:
        if meta.find_undeclared_variables(jinja.parse(template)):
            return None
        return jinja.from_string(template).render()
    except TemplateSyntaxError:
        return None


def next_version(version: str) -> str:
    """Count a version such as `1` or `v1` up. Any other gets `-tuned` added."""
    if counted := re.fullmatch(r"([vV]?)([0-9]{1,4})", version):
        return f"{counted[1]}{int(counted[2]) + 1}"
    return f"{version}-tuned"


def config_with(text: str, seat: Seat, path: Path) -> str:
    """Return a config's text with this seat's prompt and version. Its comments are kept."""
    prompt = seat.prompt or ""
    written = {"prompt": f'"""\n{toml_lines(prompt)}"""', "version": toml_string(seat.version)}
    for key, literal in written.items():
        wanted = tomllib.loads(text)
        (table,) = [each for each in wanted["seat"] if each["name"].strip() == seat.name]
        if table[key] != getattr(seat, key):
            table[key] = getattr(seat, key)
            text = _replaced(text, key, literal, wanted, f"{path}, seat {quoted(seat.name)}")
    return text


def _replaced(text: str, key: str, literal: str, wanted: object, where: str) -> str:
    """Try the new string in each place that sets the key, until the file reads as wanted."""
    for setting in re.finditer(rf"""\b{key}["']?\s*=\s*(?=({_TOML_STRING}))""", text, re.DOTALL):
        edited = text[: setting.start(1)] + literal + text[setting.end(1) :]
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(edited) == wanted:
                return edited
    raise InputError(where, f"its {key} cannot be found in the file", f'Write it as {key} = "...".')
