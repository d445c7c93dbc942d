"""The one lookup of templates, static files and demo data."""

from pathlib import Path
from typing import Literal

PACKAGE = Path(__file__).resolve().parent


def folder(name: Literal["templates", "static", "demo_data"]) -> Path:
    """The bundled copy in an installed wheel, otherwise the checkout's own."""
    bundled = PACKAGE / "_bundled" / name
    return bundled if bundled.is_dir() else PACKAGE.parent / name
