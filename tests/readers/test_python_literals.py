"""Lists and dicts that pandas wrote into a cell as Python prints them."""

import pytest

from evalarc_report.readers.files import paths
from evalarc_report.readers.tools import frames

pytestmark = pytest.mark.parametrize("structured", [paths.structured, frames.structured])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("['garlic nan, rice']", ["garlic nan, rice"]),
        ("['[nan]', nan, \"it's nan, too\"]", ["[nan]", None, "it's nan, too"]),
        ("{'a nan, b': nan, 'c': (-1,nan)}", {"a nan, b": None, "c": [-1, None]}),
        ("{1: {'c', 'a', 'b'}, 'raw': b'x'}", {"1": ["c", "a", "b"], "raw": "b'x'"}),
        ("['\\ud800']", ["\\ud800"]),
    ],
)
def test_a_literal_is_opened_and_its_strings_are_kept(structured, text, value):
    assert structured(text) == value


@pytest.mark.parametrize(
    "text", ["[...]", "{'b', 'a'}", "[banana]", "[1] A note", "{[1]: 2}", "[" * 5000, "['\0']"]
)
def test_any_other_text_stays_as_it_is(structured, text):
    assert structured(text) == text


def test_only_json_is_opened_at_any_length(structured):
    long = "x" * 2_000_000
    assert structured(f'["{long}"]') == [long]
    assert structured(f"['{long}']") == f"['{long}']"
