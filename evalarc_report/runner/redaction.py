"""Keeping keys out of everything that is saved or shown."""

import os
import re
from collections.abc import Iterable

from evalarc_report.model.seats import Seat

_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL)S?(_|$)", re.IGNORECASE)
# Local servers take placeholders such as "none", which are also words in an explanation.
_SHORTEST = 8
_WORD = re.compile(r"[\w*.…-]{8,}")
_MASK = re.compile(r"\*{2,}|\.{3,}|…")


class Redactor:
    """Hides the seats' keys, and the value of any variable that is named like a secret."""

    def __init__(self, seats: Iterable[Seat]) -> None:
        named = {name for seat in seats for name in (seat.api_key_env, *seat.headers_env.values())}
        values = {
            value.strip()
            for name, value in os.environ.items()
            if name in named or _SECRET_NAME.search(name)
        }
        self._secrets = sorted((v for v in values if len(v) >= _SHORTEST), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        """Remove the secrets from a text. Do so before cutting a text, or half a key survives."""
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return text

    def with_fragments(self, text: str) -> str:
        """Remove the secrets, and also the parts of a key that servers quote in errors."""
        return _WORD.sub(self._unless_fragment, self(text))

    def _unless_fragment(self, match: re.Match[str]) -> str:
        word = match.group()
        parts = [part for part in _MASK.split(word.rstrip(".")) if len(part) >= 3]
        for secret in self._secrets:
            masked = _MASK.search(word) and any(part in secret for part in parts)
            if masked or secret[:_SHORTEST] in word or secret[-_SHORTEST:] in word:
                return "[redacted]"
        return word
