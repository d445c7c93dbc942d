"""A seat that is a program: the case on standard input, the verdict on standard output."""

import hashlib
import os
import shutil
import tempfile
import time
from pathlib import Path
from threading import Event

from evalarc_report.errors import InputError, advise, writing_temporary_files
from evalarc_report.formatting import quoted
from evalarc_report.model.seats import Seat
from evalarc_report.runner import process
from evalarc_report.runner.redaction import Redactor
from evalarc_report.runner.reply import EXCERPT, REPLY_BYTES, Reply, read_reply

_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".cjs", ".ts", ".rb", ".pl")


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
