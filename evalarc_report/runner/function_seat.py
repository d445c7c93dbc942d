"""A seat that is a Python function, plain or async."""

import asyncio
import dataclasses
import hashlib
import inspect
import json
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import cache, partial
from threading import Event, Thread
from types import CodeType
from typing import Any, TypeAlias

from pydantic import BaseModel

from evalarc_report.errors import InputError
from evalarc_report.formatting import clipped, listed, quoted
from evalarc_report.model.case import Case, Shown
from evalarc_report.model.seats import JudgeConfig, Seat
from evalarc_report.runner.process import Stopped, result_of
from evalarc_report.runner.prompt import names_in, refuse_rulings
from evalarc_report.runner.reply import EXCERPT, Redactor, Reply, read_reply

JudgeFunction: TypeAlias = Callable[..., object]

WHERE = "your judge"
"""What messages name in place of a config file."""
_WHOLE_CASE = ("case", "row")
_FIX_RETURN = (
    "Have the function return True or False, a score, a label, a pair of one of those and an "
    'explanation, or a dict such as {"passed": True, "explanation": "..."}.'
)


def by_name(given: object) -> dict[str, JudgeFunction]:
    """Name one function, or check a dict of them."""
    if callable(given):
        name = getattr(_unwrapped(given), "__name__", type(given).__name__)
        return {"judge" if name == "<lambda>" else name: given}
    fix = "Give the path of a judges.toml, a function, or a dict of functions by name."
    if not isinstance(given, Mapping) or not given:
        raise InputError("config", f"this {type(given).__name__} names no judge", fix)
    for name, function in given.items():
        if not (isinstance(name, str) and name.strip() and callable(function)):
            raise InputError("config", f"{quoted(name)} is not the name of a function", fix)
    return dict(given)


def config_of(functions: Mapping[str, JudgeFunction]) -> JudgeConfig:
    """Make the config of these seats. Plain functions are called one at a time, for safety."""
    seats = [
        Seat.model_construct(name=name, model=name, version=_version(function))
        for name, function in functions.items()
    ]
    if all(map(inspect.iscoroutinefunction, functions.values())):
        return JudgeConfig.model_construct(seat=seats)
    return JudgeConfig.model_construct(seat=seats, concurrency=1)


class FunctionSeat:
    """Passes each field or column to the parameter of its name, or else the case as one dict."""

    def __init__(self, seat: Seat, function: JudgeFunction, redact: Redactor) -> None:
        self.seat = seat
        self._function = function
        self._redact = redact
        self._where = f"{WHERE}, seat {quoted(seat.name)}"
        every = inspect.signature(function).parameters.values()
        named = [p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        self.parameters = {each.name: each for each in named}
        self._required = [each.name for each in named if each.default is each.empty]
        self._takes_any = any(each.kind is each.VAR_KEYWORD for each in every)
        self._takes_the_case = False
        self._loop = _loop()
        self.names: list[str] = []
        """The fields and columns that it is given; `check` chooses them."""

    def check(self, cases: Sequence[Case]) -> None:
        """Match the parameters to the cases, and refuse one that nothing can fill."""
        known: dict[str, None] = {}
        for case in cases:
            refuse_rulings(case, self._required, self._where)
            known |= dict.fromkeys(names_in(case))
        fitting = [
            name
            for name in self.parameters
            if name not in _WHOLE_CASE and any(case.text(name) is not None for case in cases)
        ]
        lacking = [name for name in self._required if name not in fitting]
        self._takes_the_case = len(self._required) == len(lacking) == 1
        if not self._takes_the_case and (lacking or not (fitting or self._takes_any)):
            found = f"no case has {quoted(lacking[0])}" if lacking else "it takes no part of a case"
            fix = (
                f"Name its parameters after {listed(known, 30)}, or give it one parameter, "
                "which receives the case as a dict."
            )
            raise InputError(self._where, found, fix)
        self.names = fitting
        if self._takes_the_case or self._takes_any:
            headers = [column.header for column in cases[0].columns if not column.is_ruling]
            self.names = list(dict.fromkeys([*known, *headers, *fitting]))

    def shown(self, case: Case) -> Shown:
        """Return what the function is given of this case, less what the case lacks."""
        return {name: text for name in self.names if (text := case.text(name)) is not None}

    def ask(self, message: str, is_pair: bool, stop: Event) -> Reply:
        """Call the function. An exception is an error, and never a reject."""
        started = time.monotonic()
        try:
            result = self._call(json.loads(message))
            if inspect.isawaitable(result):
                result = _awaited(result, self._loop, self.seat.timeout, stop)
        except Stopped:
            raise
        except Exception as error:  # The user's function may raise anything.
            said = clipped(self._redact(f"{type(error).__name__}: {error}"), EXCERPT)
            return Reply(error=f"the function raised {said}", remedy="Correct the function.")
        reply = read_reply(_as_reply(result), is_pair, self._redact)
        return reply._replace(remedy=reply.remedy and _FIX_RETURN).timed(started)

    def _call(self, shown: Shown) -> object:
        given: dict[str, object] = {**dict.fromkeys(self._required), **shown}
        if self._takes_the_case:
            given = {self._required[0]: shown}
        by_place = [
            given.pop(name, each.default)
            for name, each in self.parameters.items()
            if each.kind is each.POSITIONAL_ONLY
        ]
        return self._function(*by_place, **given)


def _as_reply(result: object) -> str:
    """Write what a function returned as the JSON that any other seat would reply with."""
    value, more = _plain(result), {}
    if isinstance(value, tuple) and len(value) == 2:
        value, more = _plain(value[0]), {"explanation": value[1]}
    if isinstance(value, str) and value.lstrip().startswith(("{", "```", "<think>")):
        return value
    for kind, key in ((bool, "passed"), (int | float, "score"), (str, "label")):
        if isinstance(value, kind):
            value = {key: value, **more}
    try:
        return json.dumps(value, default=_plain_or_text)
    except (TypeError, ValueError):
        return repr(value)


def _plain(value: Any) -> Any:
    """Unwrap a pydantic model, a dataclass, a named tuple or one of numpy's numbers."""
    if isinstance(value, BaseModel):
        return value.model_dump()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return dataclasses.asdict(value)
    if hasattr(value, "_asdict"):
        return value._asdict()
    if getattr(value, "shape", None) == ():
        return value.item()
    return value


def _plain_or_text(value: object) -> object:
    plain = _plain(value)
    return str(value) if plain is value else plain


def _awaited(
    result: Awaitable[object], loop: asyncio.AbstractEventLoop, seconds: float, stop: Event
) -> object:
    async def within_the_limit() -> object:
        async with asyncio.timeout(seconds):
            return await result

    return result_of(asyncio.run_coroutine_threadsafe(within_the_limit(), loop), stop)


@cache
def _loop() -> asyncio.AbstractEventLoop:
    """Start the loop of every async judge. A notebook's is busy, and clients stay bound to one."""
    loop = asyncio.new_event_loop()
    Thread(target=loop.run_forever, daemon=True).start()
    return loop


def _unwrapped(function: Any) -> Any:
    while isinstance(function, partial):
        function = function.func
    return inspect.unwrap(function)


def _version(function: JudgeFunction) -> str:
    """Hash the function's own code, so that an edited function is another judge."""
    inner = _unwrapped(function)
    code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
    return hashlib.sha256(repr(_content(code)).encode()).hexdigest()[:8]


def _content(value: object) -> object:
    """Return a constant or a code object in a form that is the same in every process."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [_content(each) for each in value.co_consts]
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    return value
