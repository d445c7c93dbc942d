"""How counts, numbers, names and lists are written in messages and on the page."""

import re
from collections.abc import Iterable, Sequence

_DIGITS = re.compile(r"([0-9]+)")
# C0 and C1 controls other than tab and newline, the overrides that reorder text, lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def natural_key(text: str) -> tuple[list[tuple[int, str]], str]:
    """Return a sort key that puts `run-2` before `run-10`."""
    parts = _DIGITS.split(text.casefold())
    digits = [part.lstrip("0") for part in parts]
    return [(len(digits[i]), digits[i]) if i % 2 else (0, p) for i, p in enumerate(parts)], text


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Write `1 target` or `1,200 targets`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def clipped(text: str, length: int = 80) -> str:
    """Cut the text to `length` characters with an ellipsis."""
    return text if len(text) <= length else text[: length - 1] + "…"


def printable(text: str) -> str:
    """Spell out the text's control characters, so that a terminal cannot act on them."""
    return _UNPRINTABLE.sub(lambda match: ascii(match.group())[1:-1], text)


def quoted(value: object) -> str:
    """Write an imported value for a message: short, on one line, in quotes."""
    return repr(clipped(value)) if isinstance(value, str) else clipped(repr(value))


def listed(items: Iterable[str], most: int = 8) -> str:
    """Write `a, b, c and 4 more`."""
    names = list(items)
    shown = ", ".join(clipped(name, 120) for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown or "none"


def capital(text: str) -> str:
    """Put the text's first letter in upper case."""
    return text[:1].upper() + text[1:]


def value_text(value: float | str | bool | None) -> str:
    """Write a score or label exactly as given."""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return "" if value is None else str(value)


def decimal(value: float, bars: Iterable[float] = (), places: int = 2) -> str:
    """Write the value with enough places not to round onto or across 0, 1 or a bar."""
    marks = (0, 1, *bars)
    for digits in range(places, 17):
        shown = round(value, digits)
        if all((shown > m, shown < m) == (value > m, value < m) for m in marks):
            return f"{shown + 0.0:.{digits}f}"
    return repr(value)


def with_sign(value: float) -> str:
    """Write a change as `decimal` does, with a plus sign for a rise."""
    if value > 0:
        return f"+{decimal(value)}"
    return decimal(value)


def interval_text(interval: tuple[float, float], bars: Iterable[float] = ()) -> str:
    """Write `0.210 to 0.797`: both ends with as many places as either takes in `decimal`."""
    bars = tuple(bars)
    places = max(len(decimal(end, bars).partition(".")[2]) for end in interval)
    return " to ".join(decimal(end, bars, max(2, places)) for end in interval)


def percent(share: float, bars: Iterable[float] = ()) -> str:
    """Write a share as a percentage that never rounds onto 0%, 100% or a bar."""
    scaled = [round(bar * 100, 12) for bar in (1, *bars)]
    return decimal(round(share * 100, 12), scaled, places=1).removesuffix(".0") + "%"


def percent_range(interval: tuple[float, float], bars: Sequence[float] = ()) -> str:
    """Write `1.2% to 8%`."""
    return " to ".join(percent(end, bars) for end in interval)


def points(share: float, bars: Iterable[float] = (), *, signed: bool = True) -> str:
    """Write a change in a rate in percentage points, never rounded onto 0 or across a bar."""
    scaled = round(share * 100, 10)
    marks = [100, -100, *(round(bar * 100, 10) for bar in bars)]
    text = decimal(scaled, marks, places=0 if abs(scaled) >= 10 else 1).removesuffix(".0")
    if not signed:
        return text.lstrip("-")
    if scaled > 0:
        return f"+{text}"
    return text


def in_points(share: float, bars: Iterable[float] = (), *, signed: bool = True) -> str:
    """Write a change with its unit: `+3 points`, `1 point`."""
    text = points(share, bars, signed=signed)
    if round(abs(share) * 100, 10) == 1:
        return f"{text} point"
    return f"{text} points"


def json_path(steps: Iterable[str | int]) -> str:
    """Spell these steps as a path, such as `cases[3].value`."""
    return "".join(f"[{s}]" if isinstance(s, int) else f".{s}" for s in steps).removeprefix(".")


def advice(message: str) -> str:
    """Reword a validator's message as what to do, with no full stop."""
    return message.removeprefix("Value error, ").replace("Input should", "It should")
