"""Find where stored JSON differs from the same data computed again."""

import json
import math
from collections.abc import Iterator
from typing import TypeAlias

from orjson import Fragment

from evalarc_report.bundle import releases
from evalarc_report.formatting import clipped, json_path
from evalarc_report.model.base import Sentence, encode

_Steps: TypeAlias = tuple[str | int, ...]


def differences(recorded: object, recomputed: object, same_code: bool) -> Iterator[str]:
    """Describe each place that differs.

    Sentences, warnings and newly added keys count only if the same code wrote both.
    """
    for steps, was, now in _walk(recorded, recomputed, (), same_code):
        yield f"{json_path(steps) or 'the whole'} is {was}, and the inputs give {now}"


def disagreements(section: dict[str, object], page: dict[str, object]) -> Iterator[str]:
    """Describe each place where a section's file and the page differ, in the keys both have."""
    for key in section:
        if key in page:
            for steps, in_file, on_page in _walk(section[key], page[key], (key,), True):
                yield f"{json_path(steps)} is {in_file}, and the page has {on_page}"


def _walk(
    was: object, now: object, steps: _Steps, same_code: bool
) -> Iterator[tuple[_Steps, str, str]]:
    if isinstance(now, Fragment):
        now = _unpacked(now)
    if isinstance(was, dict) and isinstance(now, dict):
        for key in was | now:
            if not same_code and _may_differ(key, was, now, steps):
                continue
            if key not in was:
                yield (*steps, key), "nothing", _shown(now[key])
            elif key not in now:
                yield (*steps, key), _shown(was[key]), "nothing"
            else:
                yield from _walk(was[key], now[key], (*steps, key), same_code)
    elif isinstance(was, list) and isinstance(now, list | tuple):
        if len(was) != len(now):
            yield steps, f"a list of {len(was):,}", f"a list of {len(now):,}"
        for index, pair in enumerate(zip(was, now, strict=False)):
            yield from _walk(*pair, (*steps, index), same_code)
    elif (same_code or not isinstance(now, Sentence)) and not _same(was, now, steps):
        yield steps, _shown(was), _shown(now)


def _may_differ(key: str, was: dict[str, object], now: dict[str, object], steps: _Steps) -> bool:
    if key not in was:
        return key not in releases.EVALARC_KEYS
    # A warning is advice, which any release may add or withdraw. One that matters is a doubt.
    return (key == "warnings" and not steps) or releases.is_evalarcs_wording(key, now)


def _same(was: object, now: object, steps: _Steps) -> bool:
    if isinstance(was, bool) or isinstance(now, bool):
        return was is now
    if was == now or (was == "" and now is None):
        return True
    if not isinstance(was, float) or not isinstance(now, int | float) or abs(now) >= 1e300:
        return False
    if len(steps) > 1 and str(steps[-2]).endswith("interval"):
        # Intervals are drawn and then rounded, and the last digit may differ between machines.
        return math.isclose(was, now, abs_tol=2e-6)
    return math.isclose(was, now, abs_tol=1e-12)


def _unpacked(fragment: Fragment) -> object:
    """Return the data of a part that its section has already written as JSON."""
    return json.loads(encode(fragment))


def _shown(value: object) -> str:
    return clipped(json.dumps(value, ensure_ascii=False, default=_unpacked))
