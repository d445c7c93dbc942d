"""The seats of a config, ready to be called."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from threading import Event

from evalarc_report.model.case import Case
from evalarc_report.runner.command_seat import CommandSeat
from evalarc_report.runner.config import load_config
from evalarc_report.runner.endpoint_seat import EndpointSeat
from evalarc_report.runner.redaction import Redactor
from evalarc_report.runner.reply import Reply


class Seats:
    """A config file's seats, by name. `timeout` replaces each seat's own."""

    def __init__(self, path: Path, timeout: float | None = None) -> None:
        self.config = load_config(path)
        redact = Redactor(self.config.seat)
        self._callers: dict[str, CommandSeat | EndpointSeat] = {}
        for seat in self.config.seat:
            kind = CommandSeat if seat.command else EndpointSeat
            timed = seat.model_copy(update={"timeout": timeout or seat.timeout})
            self._callers[seat.name] = kind(timed, path, redact)
        self._endpoints = [c for c in self._callers.values() if isinstance(c, EndpointSeat)]

    def digest(self) -> str:
        """SHA-256 of the settings and the scripts they name. Comments and layout do not count."""
        scripts = [c.script_digests() for c in self._callers.values() if isinstance(c, CommandSeat)]
        settings = self.config.model_dump(exclude_defaults=True)
        return hashlib.sha256(json.dumps([settings, scripts], sort_keys=True).encode()).hexdigest()

    def check_prompts(self, cases: Sequence[Case]) -> None:
        """Refuse a prompt that cannot be made for one of these cases."""
        for endpoint in self._endpoints:
            endpoint.prompt.check(case.shown_to_seats() for case in cases)

    def check_ready(self) -> None:
        """Refuse if an endpoint seat lacks its client or its key."""
        for endpoint in self._endpoints:
            endpoint.check_ready()

    def ask(self, name: str, case: Case, stop: Event) -> Reply:
        """One blind call to the named seat."""
        return self._callers[name].ask(case.shown_to_seats(), stop)
