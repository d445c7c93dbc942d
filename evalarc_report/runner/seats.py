"""Read the seats of `judges.toml`, and make them ready to be called."""

import hashlib
import json
import os
import shutil
import tempfile
import time
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evalarc_report.errors import InputError, advise, writing_temporary_files
from evalarc_report.formatting import advice, listed, quoted
from evalarc_report.model.case import Case
from evalarc_report.model.seats import MOST_AT_ONCE, JudgeConfig, ProbeSettings, Seat
from evalarc_report.runner import process
from evalarc_report.runner.endpoint_seat import EndpointSeat
from evalarc_report.runner.function_seat import FunctionSeat, JudgeFunction
from evalarc_report.runner.prompt import CaseTemplate, PromptTemplate, names_in, refuse_rulings
from evalarc_report.runner.reply import EXCERPT, REPLY_BYTES, Redactor, Reply, read_reply

_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")
_PRICES = {"input_price", "output_price"}
_NO_EFFECT_ON_VERDICTS = {"timeout", "retries", "backoff", "api_key_env", "headers_env", *_PRICES}
_TABLES: dict[str, type[BaseModel]] = {"seat": Seat, "probe": ProbeSettings}


class CommandSeat:
    """Calls the program afresh, in a new empty folder, for each case."""

    def __init__(self, seat: Seat, config: Path, redact: Redactor) -> None:
        self.seat = seat
        self._redact = redact
        base = config.absolute().parent
        program, *arguments = seat.command or []
        found = shutil.which(base / program if "/" in program else program)
        found = found or shutil.which(base / program)
        if found is None:
            raise InputError(
                f"{config}, seat {quoted(seat.name)}",
                f"there is no executable program {quoted(redact(program))}",
                "Name one on PATH, or give its path from the config file's folder.",
            )
        self._command = [str(Path(found).absolute()), *(_anchored(a, base) for a in arguments)]
        self._own_program = Path(found) == base / program and not Path(program).is_absolute()

    def script_digests(self) -> list[str]:
        """Hash each script in the command, since an edited script is another judge."""
        program, *arguments = self._command
        names = [program] if self._own_program else []
        names += [argument for argument in arguments if argument.endswith(_SCRIPTS)]
        return [hashlib.sha256(Path(n).read_bytes()).hexdigest() for n in names if _is_file(n)]

    def ask(self, message: str, is_pair: bool, stop: Event) -> Reply:
        """Run the program once. A non-zero exit is an error, whatever was printed before it."""
        environment = {name: value for name, value in os.environ.items() if name != "OLDPWD"}
        started = time.monotonic()
        with writing_temporary_files():
            workplace = tempfile.TemporaryDirectory(prefix="seat-", ignore_cleanup_errors=True)
        with workplace as folder:
            finished = process.run(
                self._command,
                process.Bounds(self.seat.timeout, 8 * REPLY_BYTES, stop),
                stdin=message.encode() + b"\n",
                folder=Path(folder),
                environment={**environment, "PWD": folder},
            )
        code = finished.exit_code
        if code == 0:
            return read_reply(finished.stdout, is_pair, self._redact).timed(started)
        if code is None:
            error = f"the command {finished.problem}"
        elif code < 0:
            error = f"the command was ended by signal {-code}"
        else:
            error = f"the command exited with code {code}"
        if said := self._redact(finished.stderr).strip()[-EXCERPT:]:
            error += f": {said}"
        remedy = advise("Correct the command; `--dry-run` shows what it is sent.")
        return Reply(error=error, remedy=remedy)


def _anchored(argument: str, base: Path) -> str:
    """Make an argument, or the value of `--flag=value`, absolute if it is a path from `base`."""
    flag, equals, value = "", "", argument
    if argument.startswith("--"):
        flag, equals, value = argument.partition("=")
    is_folder = "/" in value and os.access(base / value, os.F_OK) and not value.startswith("/")
    if value.startswith(("./", "../")) or is_folder or _is_file(base / value):
        return f"{flag}{equals}{base / value}"
    return argument


def _is_file(path: Path | str) -> bool:
    # `Path.is_file` raises for an argument too long to be a name, such as an inline program.
    return os.access(path, os.R_OK) and Path(path).is_file()


class Seats:
    """A config file's seats, by name. `timeout` and `concurrency` replace the config's own.

    A `config` takes the place of the file's content. `functions` has the seats that are Python's.
    """

    def __init__(
        self,
        path: Path,
        config: JudgeConfig | None = None,
        timeout: float | None = None,
        concurrency: int | None = None,
        functions: Mapping[str, JudgeFunction] | None = None,
    ) -> None:
        if concurrency is not None and not 1 <= concurrency <= MOST_AT_ONCE:
            raise InputError("--concurrency", f"found {concurrency}", f"Give 1 to {MOST_AT_ONCE}.")
        if timeout is not None and not timeout > 0:
            raise InputError("--timeout", f"found {quoted(timeout)}", "Give seconds above 0.")
        self.path, self._timeout = path, timeout
        self.config = config or load_config(path)
        self.concurrency = concurrency or self.config.concurrency
        self.redact = Redactor(self.config.seat)
        self._callers: dict[str, CommandSeat | EndpointSeat | FunctionSeat] = {}
        for seat in self.config.seat:
            timed = seat.model_copy(update={"timeout": timeout or seat.timeout})
            if functions:
                self._callers[seat.name] = FunctionSeat(timed, functions[seat.name], self.redact)
            else:
                kind = CommandSeat if seat.command else EndpointSeat
                self._callers[seat.name] = kind(timed, path, self.redact)
        self._functions = [c for c in self._callers.values() if isinstance(c, FunctionSeat)]
        self.endpoints = [c for c in self._callers.values() if isinstance(c, EndpointSeat)]

    def replaced_by(self, seat: Seat) -> "Seats":
        """Return the same settings with only this seat."""
        config = self.config.model_copy(update={"seat": [seat]})
        return Seats(self.path, config, self._timeout, self.concurrency)

    def digest(self) -> str:
        """Hash the seats and the scripts they name. Comments and layout do not count."""
        scripts = [c.script_digests() for c in self._callers.values() if isinstance(c, CommandSeat)]
        settings = self.config.model_dump(exclude_defaults=True, exclude={"probe"})
        for seat in settings["seat"]:
            for name in _PRICES:
                seat.pop(name, None)
        return sha256_of([settings, scripts])

    def digests(self, cases: Sequence[Case]) -> dict[str, str]:
        """Hash, for each seat, the settings, scripts and columns that its verdicts depend on."""
        digests = {}
        for name, caller in self._callers.items():
            settings = caller.seat.model_dump(exclude_defaults=True, exclude=_NO_EFFECT_ON_VERDICTS)
            if isinstance(caller, CommandSeat):
                more = [*caller.script_digests(), named_digest(cases, caller.seat.columns)]
            elif isinstance(caller, FunctionSeat):
                more = [named_digest(cases, sorted(caller.names))]
            else:
                more = [named_digest(cases, caller.prompt.names)]
            digests[name] = sha256_of([settings, more, self.config.provenance])
        return digests

    def named_columns(self) -> set[str]:
        """Return the name of every column that a seat or a probe asks for."""
        names = {name for seat in self.config.seat for name in seat.columns}
        names.update(name for endpoint in self.endpoints for name in endpoint.prompt.names)
        names.update(name for function in self._functions for name in function.parameters)
        for probe in self.config.probe:
            for text in filter(None, (probe.output, probe.prompt)):
                names.update(CaseTemplate(text, f"{self.path}, probe {quoted(probe.name)}").names)
        return names

    def check_cases(self, cases: Sequence[Case]) -> None:
        """Refuse a prompt that cannot be made for a case, and a column that cannot be sent."""
        for endpoint in self.endpoints:
            endpoint.prompt.check(cases)
        for function in self._functions:
            function.check(cases)
        for seat in self.config.seat:
            where = f"{self.path}, seat {quoted(seat.name)}, columns"
            for case in cases:
                refuse_rulings(case, seat.columns, where)
            for name in seat.columns:
                if all(case.text(name) is None for case in cases):
                    fix = f"The first case has {listed(names_in(cases[0]), 30)}."
                    raise InputError(where, f"no case has {quoted(name)}", fix)

    def check_ready(self) -> None:
        """Refuse if an endpoint seat lacks its client or its key."""
        for endpoint in self.endpoints:
            endpoint.check_ready()

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Keep each endpoint's connections for the calls made inside."""
        with ExitStack() as stack:
            for endpoint in self.endpoints:
                stack.enter_context(endpoint.connected())
            yield

    def message(self, name: str, case: Case, prompt: PromptTemplate | None = None) -> str:
        """Write what a seat is sent: JSON, or for an endpoint this prompt or its own."""
        caller = self._callers[name]
        if isinstance(caller, CommandSeat):
            return json.dumps(case.shown_to_seats(caller.seat.columns))
        if isinstance(caller, FunctionSeat):
            return json.dumps(caller.shown(case))
        return (prompt or caller.prompt).render(case)

    def ask(self, name: str, case: Case, prompt: PromptTemplate | None, stop: Event) -> Reply:
        """Call the named seat, which sees no other seat's answer."""
        return self._callers[name].ask(self.message(name, case, prompt), case.is_pair, stop)


def named_digest(cases: Sequence[Case], names: Sequence[str]) -> str:
    """Hash what the cases hold under these names, whatever their order."""
    return sha256_of(sorted(sha256_of([case.key.ids, *map(case.text, names)]) for case in cases))


def sha256_of(value: object) -> str:
    """Hash a value as JSON."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def load_config(path: Path) -> JudgeConfig:
    """Read and check `judges.toml`. No error quotes a value, since it may be a pasted key."""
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
