"""Keeping keys out of everything that is saved or shown."""

import os
import re
from collections.abc import Iterable

from evalarc_report.model.seats import Seat

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL)S?(_|$)", re.IGNORECASE)
# Local servers take placeholders such as "none", which are also words in an explanation.
_SHORTEST = 8


class Redactor:
    """Hides the seats' keys, and the value of any variable that is named like a secret."""

    def __init__(self, seats: Iterable[Seat]) -> None:
        named = {seat.api_key_env for seat in seats}
        values = {
            value.strip()
            for name, value in os.environ.items()
            if name in named or _SECRET_NAME.search(name)
        }
        self._secrets = sorted((v for v in values if len(v) >= _SHORTEST), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        """The text without secrets. Apply it before cutting a text, or half a key survives."""
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text
